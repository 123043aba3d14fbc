"""The console in a real Chromium."""

import json
import re

import pytest
from browsing import PHONE, follow, log_in, press
from playwright.sync_api import expect

ORDER_PLACED = "com.example.order.placed"


def publish(host, source):
    return host.call("POST", "/api/events", {"source": source, "type": ORDER_PLACED})["id"]


def subscribe(host, source, url, owner="admin"):
    fields = {"source": source, "types": [ORDER_PLACED], "url": url, "owner": owner}
    return host.call("POST", "/api/subscriptions", fields)["id"]


def test_a_run_is_started_watched_and_approved(visit, host, shop):
    page = visit(host.key)
    expect(page.get_by_text("No runs yet")).to_be_visible()
    assert page.evaluate("document.cookie") == ""
    follow(page, "Choose a workflow")
    follow(page, "refund")
    page.get_by_label("shop").fill(shop.url)
    page.get_by_label("order_id").fill("1001")
    press(page, "Start the run")
    expect(page.locator("#node-review")).to_contain_class("wait")
    expect(page.locator("#node-pay")).to_contain_class("idle")

    page.evaluate("window.wasNotReloaded = true")
    page.locator("#node-order").click()
    expect(page.locator("#step-inputs")).to_contain_text(f"{shop.url}/orders/1001")
    expect(page.locator("#step-outputs")).to_contain_text('"total": 250')

    approver = visit(host.key)
    follow(approver, "Approvals")
    follow(approver, "Refund 250 for order 1001?")
    press(approver, "Approve")
    expect(approver.locator("#outcome")).to_contain_text(re.compile(r"Approved\s+by admin"))

    expect(page.locator("#status")).to_have_text("Completed")
    expect(page.locator("#node-pay")).to_contain_class("good")
    expect(page.locator("#node-order")).to_be_focused()
    expect(page.locator("#outputs")).to_contain_text("re_1")
    assert page.evaluate("window.wasNotReloaded")
    assert len(shop.ledger.paid()) == 1


def test_a_run_is_found_paused_and_cancelled_by_keyboard(visit, host):
    run = host.call("POST", "/runs", {"workflowId": "nap", "tags": ["night"]})
    host.call("POST", "/runs", {"workflowId": "nap"})
    page = visit(host.key, color_scheme="dark")

    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"the keyboard does not reach {selector}")

    def enter():
        with page.expect_navigation():
            page.keyboard.press("Enter")

    page.keyboard.type("/night")
    enter()
    expect(page.locator("tbody tr")).to_have_count(1)
    for selector in [".cover", "#pause"]:
        tab_to(selector)
        enter()
    expect(page.locator("#status")).to_have_text("Paused")
    tab_to("#cancel summary")
    page.keyboard.press("Enter")
    tab_to("textarea")
    page.keyboard.type("Not needed")

    # A live page keeps the open menu, the focus and what was typed.
    host.call("POST", f"{run['statusUrl']}:resume", {})
    expect(page.locator("#status")).to_have_text("Running")
    page.keyboard.press("Tab")
    enter()
    expect(page.locator("#status")).to_have_text("Cancelled")
    events = host.call("GET", f"{run['eventsUrl']}/poll")["events"]
    assert events[-1]["payload"]["reason"] == "Not needed"


def test_an_approver_follows_a_link_on_a_phone_without_scripts(visit, host):
    gate = {"type": "approval", "title": "Pay?", "approvers": ["ann"], "value": "x" * 300}
    host.register("gated", json.dumps({"steps": {"gate": gate}}).encode())
    key = host.call("POST", "/api/keys", {"name": "ann", "role": "approver"})["key"]
    run = host.call("POST", "/runs", {"workflowId": "gated"})
    link = host.call("GET", "/api/approvals")["approvals"][0]["link"]

    page = visit(url=link, viewport=PHONE, java_script_enabled=False)
    expect(page.get_by_role("heading")).to_have_text("Pay?")
    expect(page.get_by_role("button")).to_have_count(0)
    follow(page, "Log in to decide")
    log_in(page, key)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.get_by_label("Comment").fill("Too much")
    press(page, "Reject")
    assert host.call("GET", run["statusUrl"])["status"] == "failed"
    page.goto(link)
    expect(page.locator("#outcome")).to_contain_text(re.compile(r"Rejected.*ann.*Too much", re.S))


def wait_at_a_gate(host):
    host.register("gated", b"steps: {gate: {type: approval, title: Pay?}}")
    return host.call("POST", "/runs", {"workflowId": "gated"})["statusUrl"]


def test_nothing_copied_before_a_logout_decides_after_it(visit, host):
    run = wait_at_a_gate(host)
    key = host.call("POST", "/api/keys", {"name": "ann", "role": "approver"})["key"]
    page = visit(key)
    item = host.url + page.get_by_role("link", name="Pay?").get_attribute("href")
    copy = visit(url=item, storage_state=page.context.storage_state())
    expect(copy.get_by_role("heading")).to_have_text("Pay?")

    press(page, "Log out")
    press(copy, "Approve")
    for visitor in copy, visit(url=item):
        expect(visitor.get_by_label("API key")).to_be_visible()
    assert host.call("GET", run)["status"] == "waiting-approval"

    log_in(copy, key)
    press(copy, "Approve")
    expect(copy.locator("#outcome")).to_contain_text(re.compile(r"Approved\s+by ann"))


def test_a_viewer_logs_in_past_a_guesser_and_reads_approvals(visit, host):
    host.restart("--guess-limit", "1")
    wait_at_a_gate(host)
    page = visit("a guess", url=f"{host.url}/console")
    log_in(page, "another guess")
    expect(page.get_by_role("alert")).to_contain_text("Too many attempts")
    log_in(page, host.call("POST", "/api/keys", {"role": "viewer"})["key"])
    follow(page, "Approvals")
    assert "ow2." not in page.content()
    follow(page, "Pay?")
    expect(page.get_by_text("for viewing only")).to_be_visible()
    expect(page.get_by_role("button")).to_have_count(0)
    assert "ow2." not in page.content()


def test_a_paused_subscription_is_resumed_and_an_event_redelivered(visit, host, receiver):
    subscription = subscribe(host, "shop", receiver.url)
    host.call("POST", f"/api/subscriptions/{subscription}/pause", {})
    event = publish(host, "shop")
    page = visit(host.key)
    follow(page, "Subscriptions")
    follow(page, receiver.url)
    expect(page.locator("#backlog")).to_have_text("1")

    press(page, "Resume")
    assert json.loads(receiver.next().body)["id"] == event
    expect(page.locator("#log tbody tr")).to_contain_text(["200 OK"])
    expect(page.locator("#backlog")).to_have_text("0")

    press(page, "Redeliver")
    assert json.loads(receiver.next().body)["id"] == event
    expect(page.locator(".chart rect.good")).to_have_count(2)
    press(page, "Send a test event")
    assert json.loads(receiver.next().body)["type"] == "com.eep.subscription.test"


def test_a_confined_key_sees_only_its_own(visit, host, receiver):
    keys, subscriptions = {}, {}
    for name in ["acme", "globex"]:
        keys[name] = host.call("POST", "/api/keys", {"name": name, "sources": [name]})["key"]
        subscriptions[name] = subscribe(host, name, f"{receiver.url}/{name}", owner=name)
        publish(host, name)

    page = visit(keys["acme"])
    sections = page.get_by_role("navigation", name="Sections").get_by_role("link")
    expect(sections).to_have_text(["Events", "Subscriptions"])
    for section in ["Events", "Subscriptions"]:
        follow(page, section)
        expect(page.locator("tbody tr")).to_have_text([re.compile("acme")])
        assert "globex" not in page.content()
    assert page.goto(f"{host.url}/console/subscriptions/{subscriptions['globex']}").status == 404
    assert page.goto(f"{host.url}/console/runs").status == 403
    press(page, "Log out")
    page.goto(f"{host.url}/console/events")
    expect(page.get_by_label("API key")).to_be_visible()
