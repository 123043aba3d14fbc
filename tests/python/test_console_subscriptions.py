"""The pages of subscriptions in a real Chromium. They must answer: did everything arrive?"""

import json
import re
from collections import Counter
from http import HTTPStatus
from urllib.error import HTTPError

import pytest
from browsing import follow, press
from endpoint import Endpoint, Handler
from host import serving, wait_until
from playwright.sync_api import expect

PAID = "com.example.invoice.paid"
PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True, "is_mobile": True}
MARKUP = "<img src=x onerror=alert(1)><b>no such table</b>"


class AsksForAnHour(Handler):
    def send_response(self, code, message=None):
        super().send_response(code, message)
        if code == HTTPStatus.TOO_MANY_REQUESTS:
            self.send_header("Retry-After", "3600")


class Customer(Endpoint):
    """An endpoint that answers with `status`, and counts each event that it takes."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = AsksForAnHour
        self.status = HTTPStatus.OK
        self.taken = Counter()

    def receive(self, headers, body):
        status = self.status
        if status != HTTPStatus.OK:
            return status, MARKUP.encode()
        with self.changed:
            self.taken[json.loads(body)["id"]] += 1
        return status, b""


@pytest.fixture
def customer():
    with serving(Customer()) as customer:
        yield customer


def retry_after(host, schedule, *flags):
    host.restart("--test-mode", "--retry-schedule", schedule, *flags)


def subscribe(host, url, source="acme", types=(PAID,)):
    fields = {"source": source, "types": types, "url": url}
    return "/subscriptions/" + host.call("POST", "/api/subscriptions", fields)["id"]


def publish(host, count=1, source="acme", **fields):
    events = [{"source": source, "type": PAID, **fields}] * count
    batches = [events[start : start + 1000] for start in range(0, count, 1000)]
    return [event for batch in batches for event in host.call("POST", "/api/events", batch)["ids"]]


def change(host, path, action, **body):
    return host.call("POST", f"/api{path}/{action}", body)


def wait_for_state(host, path, **wanted):
    wait_until(lambda: wanted.items() <= host.call("GET", f"/api{path}").items())


def attempts(host, path):
    return host.call("GET", f"/api{path}/delivery-log?limit=1000")["attempts"]


def lose(host, path, customer, count):
    """Publishes events that use up their attempts, without pausing the subscription."""
    before, events = host.call("GET", f"/api{path}")["undelivered"], []
    while len(events) < count:
        customer.status = HTTPStatus.INTERNAL_SERVER_ERROR
        events += publish(host, min(4, count - len(events)))
        wait_for_state(host, path, undelivered=before + len(events))
        customer.status = HTTPStatus.OK
        [next_one] = publish(host)
        wait_until(lambda: next_one in customer.taken)  # noqa: B023
    return events


@pytest.fixture
def open_page(visit, host):
    def open_page(path, **options):
        return visit(host.key, url=f"{host.url}/console{path}", **options)

    return open_page


def centre(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def next_update(page):
    """Waits until an update that began after this call is on the page."""
    for _ in range(2):
        with page.expect_request(lambda request: "throughline-live" in request.headers):
            pass


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    rights = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
    assert max(page.locator("td, main button").evaluate_all(rights)) <= 375


def test_undelivered_events_are_counted_until_they_arrive(open_page, host, customer):
    retry_after(host, "1ms")
    path = subscribe(host, customer.url)
    customer.status = HTTPStatus.INTERNAL_SERVER_ERROR
    events = publish(host, 5)
    page = open_page(path)
    verdict = page.locator("#verdict")
    expect(verdict).to_contain_text("Deliveries have stopped")
    expect(verdict).to_contain_text("5 events have not arrived")
    expect(page.locator("#last-answer")).to_contain_text(MARKUP)
    expect(page.locator("#log summary").first).to_have_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)

    listed = open_page("/subscriptions?health=undelivered").locator("tbody tr")
    expect(listed).to_have_text(re.compile(r"Paused\s+too many failures\s+5"))

    customer.status = HTTPStatus.OK
    press(page, "Resume")
    expect(page.locator("#undelivered")).to_have_text("5")
    expect(verdict.get_by_role("heading")).not_to_have_text("Everything has arrived")
    press(page, "Redeliver")
    expect(page.locator("#undelivered")).to_have_text("4")
    press(page, "Recover 4 events")
    page.mouse.move(0, 0)
    expect(verdict.get_by_role("heading")).to_have_text("Everything has arrived")
    expect(page.locator("#undelivered")).to_have_text("0")
    expect(page.get_by_role("button", name="Recover")).to_have_count(0)
    expect(page.locator("#log").get_by_text("Has arrived")).to_have_count(10)
    assert customer.taken == Counter(events)


def test_one_recover_sends_sixty_events_once(open_page, host, customer):
    retry_after(host, "1ms")
    path = subscribe(host, customer.url)
    events = lose(host, path, customer, 60)
    host.call("PATCH", f"/api{path}", {"rate_limit": 1})
    pages = [open_page(path, java_script_enabled=False) for _ in range(3)]
    for page in pages:
        press(page, "Recover 60 events")
        expect(page.locator("#verdict h2")).to_have_text(re.compile(r"\d+ events are on their way"))
        expect(page.get_by_role("button", name="Recover")).to_have_count(0)

    host.call("PATCH", f"/api{path}", {"rate_limit": None})
    expect(open_page(path).locator("#verdict h2")).to_have_text("Everything has arrived")
    assert [customer.taken[event] for event in events] == [1] * 60


def test_undelivered_events_and_the_backlog_are_counted_apart_and_sent_by_one_press(
    open_page, host, customer
):
    retry_after(host, "1ms")
    path = subscribe(host, customer.url)
    first, *others = lose(host, path, customer, 4)
    host.call("POST", f"/api{path}/pause")
    host.call("POST", f"/api{path}/recover", {"until": first})
    page = open_page(path)
    expect(page.locator(".figures dt").first).to_have_text("Undelivered, 1 queued")
    expect(page.locator(".figures dd")).to_contain_text(["4", "0"])
    press(page, "Resume and recover 3 events")
    expect(page.locator("#verdict h2")).to_have_text("Everything has arrived")
    assert [customer.taken[event] for event in [first, *others]] == [1] * 4


def test_four_failing_endpoints_stand_out_among_two_hundred(open_page, host, customer, receiver):
    retry_after(host, "1h")
    customer.status = HTTPStatus.BAD_GATEWAY
    for number in range(200):
        endpoint = customer if number % 50 == 49 else receiver
        path = subscribe(host, f"{endpoint.url}/{number}", source=f"customer-{number}")
    events = [publish(host, source=f"customer-{number}")[0] for number in range(49, 200, 50)]
    change(host, subscribe(host, receiver.url, source="resting"), "pause")

    page = open_page("/subscriptions")
    rows, totals = page.locator("tbody tr"), page.locator("#totals a")
    expect(totals).to_have_text(
        ["All 201", "Failing 4", "Paused 1", "With undelivered 0", "Healthy 196"]
    )
    expect(page.locator("#verdict h2")).to_have_text("5 subscriptions need attention")
    page.reload()
    expect(rows.locator(".badge")).to_have_text(["Failing"] * 4 + ["Paused"] + ["Healthy"] * 20)
    follow(page, "Next")
    follow(page, "Failing 4")
    expect(rows).to_have_text([re.compile(r"Failing\s+since")] * 4)

    follow(page, "All 201")
    for text, count in [("CUSTOMER-19", 11), (path.split("/")[-1], 1), (customer.url, 4)]:
        page.get_by_role("searchbox").fill(text)
        press(page, "Search")
        expect(rows).to_have_count(count)

    customer.status = HTTPStatus.OK
    page.get_by_text("Recover all").click()
    press(page, "Recover 4 subscriptions")
    expect(page.locator("#verdict h2")).to_have_text("Every endpoint is healthy")
    assert customer.taken == Counter(events)


def test_every_gap_is_shown_and_goes_once_it_is_recovered(open_page, host, customer):
    path, gaps = subscribe(host, customer.url), []
    for size in range(1, 7):
        change(host, path, "pause")
        gaps.append(publish(host, size))
        change(host, path, "resume", backlog="skip")
    change(host, path, "pause")
    gaps.append(publish(host, 40))
    page = open_page(path)
    page.get_by_text("Skip the backlog").click()
    expect(page.locator("#skip")).to_contain_text("The backlog of 40 events")
    press(page, "Skip and resume")

    rows = page.locator("#gaps li")
    expect(rows.locator("b")).to_have_text(
        [f"{size} events were skipped" for size in [40, 6, 5, 4, 3, 2]] + ["1 event was skipped"]
    )
    expect(page.locator("#gaps")).not_to_contain_text("evt_")
    with page.expect_navigation():
        rows.first.get_by_role("button", name="Recover").click()
    page.mouse.move(0, 0)
    expect(rows).to_have_count(6)
    assert customer.taken == Counter(gaps[-1])

    press(page, "Recover 21 events")
    page.mouse.move(0, 0)
    expect(page.locator("#gaps")).to_be_hidden()
    assert customer.taken == Counter(event for gap in gaps for event in gap)


def test_events_lost_to_retention_are_said_to_be_lost(open_page, host, customer):
    retry_after(host, "1h", "--event-retention", "1s")
    path = subscribe(host, customer.url)
    change(host, path, "pause")
    publish(host, 3)
    page = open_page(path)
    expect(page.locator("#gaps li")).to_have_text(
        re.compile("3 events were lost to retention.*Cannot be recovered", re.S)
    )
    expect(page.locator("#backlog")).to_have_text("0")
    press(page, "Resume")
    expect(page.locator("#verdict h2")).to_have_text("3 events were lost to retention")
    expect(page.get_by_role("button", name="Recover")).to_have_count(0)


@pytest.mark.parametrize("scripts", [True, False])
@pytest.mark.parametrize("what", ["subscription", "run"])
def test_a_double_click_on_resume_does_not_pause_again(open_page, host, customer, what, scripts):
    if what == "run":
        state = host.call("POST", "/runs", {"workflowId": "nap"})["statusUrl"]
        path, resumed = "/runs/" + state.split("~2F")[-1], "running"
    else:
        path, resumed = subscribe(host, customer.url), "active"
        state = f"/api{path}"
    page = open_page(path, java_script_enabled=scripts)
    press(page, "Pause")
    place = centre(page.get_by_role("button", name="Resume"))
    with page.expect_navigation():
        page.mouse.click(*place)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    # Only this click may pause it. It would find no Pause to press if the last one had.
    assert host.call("GET", state)["status"] == resumed
    press(page, "Pause")
    expect(page.locator("#toast")).to_have_text("Paused.")


def test_a_form_acts_once_and_a_second_click_is_ignored(open_page, host, customer):
    path = subscribe(host, customer.url)
    page = open_page(path)
    fields = "Object.fromEntries(new FormData(document.querySelector('#head form')))"
    form = page.evaluate(fields)
    next_update(page)
    assert page.evaluate(fields) == form
    for action in ["test", "test", "pause", "resume", "pause"]:
        assert page.request.post(page.url, form={**form, "action": action}).ok

    page.reload()
    page.mouse.move(*centre(page.get_by_role("button", name="Pause")))
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    next_update(page)
    assert host.call("GET", f"/api{path}")["status"] == "active"
    [last] = publish(host)
    wait_until(lambda: last in customer.taken)
    expect(page.locator("#backlog")).to_have_text("0")
    assert len(customer.taken) == 2


@pytest.mark.parametrize("device", ["mouse", "keyboard", "finger"])
def test_a_row_stays_in_place_while_it_is_in_use(open_page, host, customer, device):
    retry_after(host, "1h")
    path = subscribe(host, customer.url)
    [meant] = publish(host, subject="meant")
    page = open_page(path, **(PHONE if device == "finger" else {}))
    button = page.get_by_role("button", name="Redeliver")
    place = centre(button)
    if device == "mouse":
        page.mouse.move(*place)
    elif device == "keyboard":
        page.locator("#log tbody a").focus()
        page.keyboard.press("Tab")

    # The failure also makes the verdict above the list taller.
    customer.status = HTTPStatus.INTERNAL_SERVER_ERROR
    publish(host, subject="newer")
    expect(page.locator("#verdict h2")).to_have_text("The endpoint is failing")
    expect(page.locator("#notice")).to_contain_text("This list has changed")
    assert centre(button) == pytest.approx(place, abs=1)

    customer.status = HTTPStatus.OK
    with page.expect_navigation():
        if device == "keyboard":
            page.keyboard.press("Enter")
        else:
            (page.mouse.click if device == "mouse" else page.touchscreen.tap)(*place)
    wait_until(lambda: customer.taken == {meant: 2})


def test_a_held_list_catches_up_when_the_pointer_leaves(open_page, host):
    host.call("POST", "/runs", {"workflowId": "nap"})
    page = open_page("/runs")
    page.mouse.move(*centre(page.locator("tbody tr")))
    host.call("POST", "/runs", {"workflowId": "nap"})
    expect(page.locator("#notice")).to_be_visible()
    expect(page.locator("tbody tr")).to_have_count(1)
    page.mouse.move(0, 0)
    expect(page.locator("tbody tr")).to_have_count(2)
    expect(page.locator("#notice")).to_be_hidden()


def test_retries_are_counted_once_timed_and_dropped_by_a_skip(open_page, host, customer):
    retry_after(host, "2h")
    path = subscribe(host, customer.url)
    customer.status = HTTPStatus.SERVICE_UNAVAILABLE
    events = publish(host, 3)
    wait_until(lambda: len(attempts(host, path)) == 3)
    page = open_page(f"{path}?result=failed")
    expect(page.locator("#next-retry")).to_have_text(re.compile("in [12] h"))
    expect(page.locator("#log tbody tr")).to_contain_text([re.compile(r"Retry\s+in [12] h")] * 3)

    # The event now has both a retry and a redelivery waiting.
    press(page, "Redeliver")
    page.mouse.move(0, 0)
    assert "result=failed" in page.url
    expect(page.locator("#log tbody tr")).to_have_count(4)
    expect(page.locator("#backlog")).to_have_text("3")
    customer.status = HTTPStatus.OK
    press(page, "Redeliver")
    expect(page.locator("#backlog")).to_have_text("2")
    expect(page.locator("#log").get_by_text("Has arrived")).to_have_count(2)

    press(page, "Pause")
    expect(page.locator("#next-retry")).to_have_text("on resume")
    page.get_by_text("Skip the backlog").click()
    expect(page.locator("#skip")).to_contain_text("The backlog of 2 events")
    press(page, "Skip and resume")
    expect(page.locator(".figures dd")).to_contain_text(["2", "0", "–"])  # noqa: RUF001
    press(page, "Recover 2 events")
    expect(page.locator("#verdict h2")).to_have_text("Everything has arrived")
    assert customer.taken == Counter(events)


def test_redeliver_keeps_the_page_of_the_log(open_page, host, customer):
    path = subscribe(host, customer.url)
    publish(host, 30)
    wait_until(lambda: len(attempts(host, path)) == 30)
    page = open_page(path)
    follow(page, "Older")
    press(page, "Redeliver")
    expect(page.locator("#toast")).to_have_text("Queued to be sent again.")
    expect(page.locator("#log tbody tr")).to_have_count(5)


def test_open_pages_leave_a_rate_limit_to_the_key(open_page, host):
    run = host.call("POST", "/runs", {"workflowId": "nap"})["statusUrl"]
    host.restart("--rate-limit", "6/1h", "--history-quota", "1")
    page = open_page("/runs/" + run.split("~2F")[-1])
    tabs = [page, page.context.new_page(), page.context.new_page()]
    for tab in tabs[1:]:
        tab.goto(page.url)
    for _ in range(2):
        next_update(page)

    host.call("POST", f"{run}:pause", {})
    for tab in tabs:
        expect(tab.locator("#status")).to_have_text("Paused")
        expect(tab.locator("#notice")).not_to_contain_text("does not answer")
    host.call("GET", "/eep/events")
    host.call("GET", run)
    with pytest.raises(HTTPError, match="429"):
        host.call("GET", run)
    page.reload()
    expect(page.get_by_role("alert")).to_have_text(
        re.compile(r"too many requests; try again in 5\d min")
    )


def test_a_page_tells_a_refusal_from_an_outage_and_recovers(open_page, host, customer):
    path = subscribe(host, customer.url)
    page = open_page(path)
    page.route(page.url, lambda route: route.fulfill(status=429, headers={"Retry-After": "1"}))
    expect(page.locator("#notice")).to_contain_text("updates less often")
    page.unroute(page.url)

    host.kill()
    expect(page.locator("#notice")).to_contain_text("The host does not answer")
    host.command[host.command.index("127.0.0.1:0")] = host.url.removeprefix("http://")
    host.start()
    change(host, path, "pause")
    expect(page.locator("#status")).to_have_text("Paused")
    expect(page.locator("#notice")).to_be_hidden()


def test_a_backlog_is_counted_exactly(open_page, host, customer):
    path = subscribe(host, customer.url)
    change(host, path, "pause")
    publish(host, 400, type="com.example.invoice.sent")
    publish(host, 355)
    page = open_page("/subscriptions")
    backlog = page.locator("tbody td").last
    assert backlog.inner_text().split()[0] == "355"

    publish(host, 12_000)
    page.reload()
    expect(backlog).to_have_text(re.compile(r"^12,355"))
    follow(page, customer.url)
    assert page.locator("#backlog").inner_text() == "12,355"


def test_rows_can_be_told_apart_on_a_phone(open_page, host, customer):
    retry_after(host, "1h")
    start = f"{customer.url}/integrations/billing/v2/webhooks/{'0123456789' * 4}/account-"
    long_type = "com.example.billing.subscription_schedule.phase_transition.completed"
    for number in range(200):
        path = subscribe(host, f"{start}{number}", f"customer-{number}", [long_type, PAID])
    customer.status = HTTPStatus.INTERNAL_SERVER_ERROR
    for number in range(3):
        publish(host, source="customer-199", type=long_type, subject=f"{'x' * 200}/{number}")
    wait_until(lambda: len(attempts(host, path)) == 3)

    page = open_page("/subscriptions", **PHONE)
    assert_fits(page)
    links = page.locator("tbody a")
    assert len(set(links.all_inner_texts())) == 25
    assert links.evaluate_all("links => links.every(link => link.offsetWidth <= 375)")
    expect(page.locator("tbody tr").first.locator("td").last).to_be_in_viewport()

    follow(page, f"{start}199")
    assert_fits(page)
    events = page.locator("#log tbody td:nth-child(2)").all_inner_texts()
    assert sorted(text.strip()[-2:] for text in events) == ["/0", "/1", "/2"]
    page.get_by_role("button", name="Pause").tap()
    page.get_by_text("Skip the backlog").tap()
    assert_fits(page)


def test_a_paused_endpoint_is_tested_before_its_backlog_is_released(visit, host, customer):
    key = host.call("POST", "/api/keys", {"name": "acme", "sources": ["acme"]})["key"]
    fields = {"source": "acme", "types": [PAID], "url": customer.url, "owner": "acme"}
    path = "/subscriptions/" + host.call("POST", "/api/subscriptions", fields)["id"]
    customer.status = HTTPStatus.GONE
    events = publish(host)
    page = visit(key, url=f"{host.url}/console{path}")
    expect(page.locator("#verdict")).to_contain_text("The endpoint answered 410 Gone")
    events += publish(host, 2)

    customer.status = HTTPStatus.NOT_FOUND
    press(page, "Send a test event")
    expect(page.locator("#last-answer")).to_contain_text(re.compile("test event failed.*404", re.S))
    customer.status = HTTPStatus.OK
    press(page, "Send a test event")
    expect(page.locator("#last-answer")).to_contain_text(
        re.compile("test event arrived.*200", re.S)
    )
    assert len(customer.taken) == 1 and not customer.taken.keys() & events
    expect(page.locator("#backlog")).to_have_text("3")
    press(page, "Resume")
    wait_until(lambda: customer.taken.keys() >= set(events[1:]))


def test_an_ended_subscription_shows_its_gap_and_then_its_successor(open_page, host, customer):
    path = subscribe(host, customer.url)
    change(host, path, "pause")
    events = publish(host, 30)
    host.open("DELETE", f"/api{path}").close()
    page = open_page(path)
    expect(page.locator("#verdict")).to_contain_text("30 events have not arrived")
    expect(page.locator("#gaps")).to_contain_text("30 events were still waiting")
    expect(page.locator("main").get_by_role("button", name="Recover")).to_have_count(0)

    subscribe(host, customer.url)
    follow(page, "Go to its successor")
    press(page, "Recover 30 events")
    expect(page.locator("#verdict h2")).to_have_text("Everything has arrived")
    assert customer.taken == Counter(events)


def test_a_portal_shows_the_rest_that_an_endpoint_asked_for(visit, host, customer):
    retry_after(host, "1ms")
    customer.status = HTTPStatus.TOO_MANY_REQUESTS
    fields = {"source": "acme", "types": [PAID], "url": customer.url, "owner": "entity/acme"}
    host.call("POST", "/api/subscriptions", fields)
    subscribe(host, customer.url, source="globex")
    publish(host)
    page = visit(url=host.call("POST", "/api/entities/acme/portal", {})["url"])
    expect(page.locator("#totals a").first).to_have_text("All 1")
    follow(page, customer.url)
    expect(page.locator("#verdict")).to_contain_text("The endpoint asked for a rest")
    expect(page.locator("#next-retry")).to_have_text(re.compile(r"in (1 h|5\d min)"))
    follow(page, "Edit")
    assert "/portal/" in page.url and page.url.endswith("/edit")
