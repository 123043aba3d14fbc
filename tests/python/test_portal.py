"""A customer's portal, and the forms for endpoints, in a real Chromium."""

import json
import re

import pytest
from browsing import PHONE, follow, press
from playwright.sync_api import expect
from standardwebhooks import Webhook

PAID = "com.example.invoice.paid"


@pytest.fixture
def host(host):
    host.restart("--allow-customer-egress", "127.0.0.1")
    return host


def link_to(host, entity, key=None):
    return host.call("POST", f"/api/entities/{entity}/portal", {}, key)["url"]


def publish(host, kind=PAID):
    return host.call("POST", "/api/events", {"source": "acme", "type": kind, "data": {"n": 1}})[
        "id"
    ]


def subscriptions(host):
    return host.call("GET", "/api/subscriptions")["subscriptions"]


def verifies(delivery, secret):
    return Webhook(secret).verify(delivery.body, delivery.headers) is not None


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("options", [{}, {"viewport": PHONE}], ids=["desktop", "phone"])
def test_a_customer_adds_changes_rotates_and_deletes_an_endpoint(visit, host, receiver, options):
    page = visit(url=link_to(host, "acme"), **options)
    assert page.url == f"{host.url}/console/portal/subscriptions"
    sections = page.get_by_role("navigation", name="Sections").get_by_role("link")
    expect(sections).to_have_text(["Subscriptions", "Events"])
    follow(page, "Add your first endpoint")
    expect(page.get_by_label("Event types")).to_have_value("*")
    page.get_by_label("URL").fill(receiver.url)
    page.get_by_label("Headers").fill("Authorization: Bearer hush\nX-Team: billing")
    assert fits(page)
    press(page, "Add the endpoint")
    secret = page.locator("#secret").inner_text()
    assert fits(page) and secret not in page.url
    page.reload()
    assert secret not in page.content()
    publish(host)
    delivery = receiver.next()
    assert verifies(delivery, secret) and delivery.headers["authorization"] == "Bearer hush"

    follow(page, "Edit")
    edit = page.url
    expect(page.locator("#header-names .tag")).to_have_text(["Authorization", "X-Team"])
    assert fits(page) and "hush" not in page.content()
    page.get_by_label("URL").fill(receiver.url + "/v2")
    page.get_by_label("Event types").fill("com.example.refund.*, user.created")
    page.get_by_label("Format").select_option("raw")
    press(page, "Save")
    [saved] = subscriptions(host)
    assert (saved["url"], saved["owner"]) == (receiver.url + "/v2", "entity/acme")
    assert saved["header_names"] == ["Authorization", "X-Team"]

    page.goto(edit)
    page.get_by_label("Remove the stored headers").check()
    press(page, "Save")
    page.goto(edit)
    page.get_by_label("Keep the old secret for").select_option(label="1 hour")
    press(page, "Rotate the secret")
    expect(page.get_by_text("The old secret signs too until")).to_be_visible()
    rotated = page.locator("#secret").inner_text()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy the secret").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == rotated
    publish(host)
    publish(host, "user.created")
    delivery = receiver.next()
    assert json.loads(delivery.body) == {"n": 1} and "authorization" not in delivery.headers
    assert rotated != secret and verifies(delivery, secret) and verifies(delivery, rotated)

    page.goto(edit)
    expect(page.get_by_role("button", name="Yes, delete it")).to_be_hidden()
    page.get_by_text("Delete the endpoint").click()
    press(page, "Yes, delete it")
    expect(page.get_by_text("The endpoint was deleted.")).to_be_visible()
    assert subscriptions(host) == []


def test_a_form_that_fails_keeps_what_was_typed_and_points_at_the_field(visit, host, receiver):
    page = visit(url=link_to(host, "acme"))
    follow(page, "Add an endpoint")
    with_password = receiver.url.replace("//", "//ann:hush@")
    typed = {"URL": with_password, "Event types": "a..b", "Headers": 'X-Note "<b>'}
    mended = {"Headers": "X-Note: 1", "Event types": PAID, "URL": receiver.url}
    for label, text in typed.items():
        page.get_by_label(label).fill(text)
    page.get_by_label("Format").select_option("cloudevents")
    for label, text in mended.items():
        press(page, "Add the endpoint")
        field = page.get_by_label(label)
        expect(field).to_be_focused()
        expect(page.locator("[aria-invalid]")).to_have_value(typed[label])
        expect(page.locator(".field", has=field).get_by_role("alert")).to_be_visible()
        field.fill(text)
    with page.expect_navigation():
        page.get_by_role("button", name="Add the endpoint").dblclick()
    expect(page.locator("#secret")).to_contain_text("whsec_")
    assert [made["format"] for made in subscriptions(host)] == ["cloudevents"]


def test_an_operator_makes_a_link_and_opens_it_beside_their_own_session(visit, host, receiver):
    page = visit(host.key)
    page.goto(f"{host.url}/console/subscriptions/new")
    page.get_by_label("Source").fill("acme")
    page.get_by_label("Owner").select_option("entity")
    page.get_by_label("URL").fill(receiver.url)
    press(page, "Add the endpoint")
    follow(page, "Subscriptions")
    follow(page, "Make a portal link")
    page.get_by_label("Entity").fill("acme")
    press(page, "Make a link")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open the portal").click()
    portal = opened.value
    expect(portal.locator(".who")).to_contain_text(re.compile(r"acme\s*Portal"))
    expect(portal.locator("tbody tr")).to_have_count(1)
    press(portal, "Log out")
    expect(portal.get_by_role("heading", name="Get a new link")).to_be_visible()
    follow(page, "Runs")
    expect(page.locator(".who")).to_contain_text("admin")


def test_an_open_page_says_to_get_a_new_link_once_its_key_is_revoked(visit, host):
    backend = host.call("POST", "/api/keys", {"role": "admin"})
    page = visit(url=link_to(host, "acme", backend["key"]))
    expect(page.get_by_role("heading", name="Subscriptions", exact=True)).to_be_visible()
    host.open("DELETE", f"/api/keys/{backend['id']}").close()
    expect(page.get_by_role("heading", name="Get a new link")).to_be_visible()
    expect(page.get_by_label("API key")).to_have_count(0)
