"""Finding an event in the console, and seeing what became of it, in a real Chromium."""

import json
import re
from http import HTTPStatus

import pytest
from browsing import follow, press
from host import serving
from playwright.sync_api import expect
from receiver import Receiver

PHONE = {"width": 375, "height": 740}
PLACED = "com.example.order.placed"
REFUNDED = "com.example.order.refunded"
BOX = "Subject, type, id or source"
ANSWER = "<b>no such customer</b>"


class Failing(Receiver):
    """Refuses every delivery until it is mended."""

    is_mended = False

    def receive(self, headers, body):
        if not self.is_mended:
            return HTTPStatus.INTERNAL_SERVER_ERROR, ANSWER.encode()
        return super().receive(headers, body)


@pytest.fixture
def failing():
    with serving(Failing()) as failing:
        yield failing


def publish(host, count=1, **fields):
    events = [{"source": "acme", "type": PLACED, **fields}] * count
    return host.call("POST", "/api/events", events)["ids"][0]


def customer(host):
    return host.call("POST", "/api/keys", {"name": "acme", "sources": ["acme"]})["key"]


def subscribe(host, url, types=PLACED):
    fields = {"source": "acme", "types": [types], "url": url, "owner": "acme"}
    return host.call("POST", "/api/subscriptions", fields)["id"]


def retry_after(host, schedule):
    host.kill()
    host.start("--test-mode", "--retry-schedule", schedule)


def search(page, text):
    page.get_by_label(BOX).fill(text)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    return page.locator("tbody tr")


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_customer_finds_an_old_event_by_whatever_they_know_of_it(visit, host):
    wanted = publish(host, type=REFUNDED, subject="order 17/é", idempotency_key="refund-17")
    foreign = publish(host, source="globex", type=REFUNDED, subject="order 17/é")
    publish(host, 1000)
    publish(host, 400)

    page = visit(customer(host))
    for text in ["order 17/é", REFUNDED, f" {wanted} ", f"msg_{wanted}", "refund-17"]:
        expect(search(page, text)).to_have_text([re.compile(wanted)])
    for text in ["acme", "com.example", "com.example.order.*"]:
        expect(search(page, text)).to_have_count(25)
    follow(page, "Older")
    expect(page.get_by_label(BOX)).to_have_value("com.example.order.*")
    for text in ["globex", foreign, "order 17", "<script>", "did:web:nowhere"]:
        search(page, text)
        expect(page.get_by_role("heading", name="No event matches")).to_be_visible()


def test_the_portal_finds_an_event_and_redelivers_it(visit, host, receiver):
    portal = host.call("POST", "/api/entities/acme/portal", {})["url"]
    page = visit(url=portal)
    fields = {"source": "acme", "types": [PLACED], "url": receiver.url, "owner": "entity/acme"}
    host.call("POST", "/api/subscriptions", fields)
    event = publish(host, subject="o-1")
    assert json.loads(receiver.next().body)["id"] == event

    follow(page, "Events")
    search(page, "o-1")
    follow(page, PLACED)
    press(page, "Redeliver")
    assert json.loads(receiver.next().body)["id"] == event
    expect(page.locator(".tries li")).to_have_count(2)


def test_filters_narrow_a_search_and_a_wrong_one_is_explained_beside_the_form(visit, host):
    publish(host, source="globex", subject="o-1")
    wanted = publish(host, subject="o-1")
    minute = host.call("GET", f"/api/events?id={wanted}")["events"][0]["time"][:16]

    page = visit(host.key, url=f"{host.url}/console/events")
    expect(search(page, "o-1")).to_have_count(2)
    page.get_by_text("Filters").click()
    page.get_by_label("Source", exact=True).fill("acme")
    page.get_by_label("From").fill(minute)
    page.get_by_label("To UTC").fill(minute)
    expect(search(page, "o-1")).to_have_text([re.compile(wanted)])

    page.get_by_label("To UTC").fill("2001-01-01T00:00")
    press(page, "Search")
    expect(page.get_by_role("alert")).to_contain_text("ends before it begins")
    page.get_by_label("From").fill("")
    expect(search(page, "o-1")).to_have_count(0)
    expect(page.get_by_label("Source", exact=True)).to_have_value("acme")


@pytest.mark.parametrize("viewport", [PHONE, {"width": 1024, "height": 768}])
def test_rows_differ_and_a_long_subject_pushes_nothing_away(visit, host, viewport):
    publish(host, 2)
    for end in "12":
        publish(host, subject="W" * 255 + end, type="com." + "x" * 250)

    page = visit(customer(host), viewport=viewport)
    rows = page.locator("tbody tr")
    assert len({row.inner_text() for row in rows.all()}) == 4
    expect(rows.first.locator(".subject")).to_have_text(re.compile("W…W+2"))
    for time in rows.locator("time").all():
        box = time.bounding_box()
        assert box["x"] + box["width"] <= viewport["width"]
    assert fits_the_screen(page)

    with page.expect_navigation():
        rows.first.get_by_role("link").first.click()
    expect(page.get_by_role("link", name="W" * 255 + "2")).to_be_visible()
    assert fits_the_screen(page)


def test_an_events_page_says_what_each_endpoint_made_of_it(visit, host, receiver, failing):
    retry_after(host, "1h")
    key = customer(host)
    delivered, retrying = subscribe(host, receiver.url), subscribe(host, failing.url)
    other_type = subscribe(host, f"{receiver.url}/refunds", REFUNDED)
    paused, skipped = (subscribe(host, f"{receiver.url}/{name}") for name in "ab")
    for subscription in paused, skipped:
        host.call("POST", f"/api/subscriptions/{subscription}/pause")
    fields = {"source": "acme", "types": [PLACED], "url": f"{receiver.url}/private"}
    host.call("POST", "/api/subscriptions", fields)
    publish(host, subject="o-1")
    host.call("POST", f"/api/subscriptions/{skipped}/resume", {"backlog": "skip"})

    page = visit(key, url=f"{host.url}/console", viewport=PHONE)
    search(page, "o-1")
    follow(page, PLACED)
    for subscription, words in [
        (delivered, "Delivered.*200 OK"),
        (retrying, "Retrying.*next attempt.* in (1 h|59 min).*500 Internal Server Error"),
        (other_type, "Does not match"),
        (paused, "Not sent yet.*paused"),
        (skipped, "Undelivered.*skipped"),
    ]:
        expect(page.locator(f"#{subscription}")).to_have_text(re.compile(words, re.DOTALL))
    expect(page.locator(f"#{retrying} pre")).to_have_text(ANSWER)
    expect(page.get_by_role("button", name="Redeliver")).to_have_count(3)
    assert "private" not in page.content()
    assert fits_the_screen(page)


def test_a_double_click_on_redeliver_sends_the_event_once(visit, host, failing):
    retry_after(host, "10ms")
    key = customer(host)
    subscription = subscribe(host, failing.url)
    event = publish(host)

    page = visit(key, url=f"{host.url}/console/events/{event}")
    row = page.locator(f"#{subscription}")
    expect(row).to_have_text(re.compile("Undelivered.*used up its attempts", re.DOTALL))
    failing.is_mended = True
    row.get_by_role("button", name="Redeliver").dblclick()
    expect(row.locator(".badge").first).to_have_text("Delivered")
    assert json.loads(failing.next().body)["id"] == event

    later = publish(host)
    assert json.loads(failing.next().body)["id"] == later
    expect(row.locator(".tries li")).to_have_count(3)
