"""Streams through nginx, configured with nothing but `proxy_pass`.

Each frame is awaited before the next is caused. A proxy that buffered would hold it until its
buffer was full or the stream had ended, and the test would time out.
"""

import copy

import pytest
from host import events_in
from nginx import nginx


@pytest.fixture
def proxied(host, tmp_path):
    """The host, as its clients reach it through nginx."""
    with nginx(tmp_path, f"location / {{ proxy_pass {host.url}; }}") as port:
        proxied = copy.copy(host)
        proxied.url = f"http://127.0.0.1:{port}"
        yield proxied


def test_each_event_comes_before_the_next_is_published(host, proxied):
    def publish():
        return host.call("POST", "/api/events", {"source": "shop", "type": "com.shop.sale"})["id"]

    with proxied.open("GET", "/eep/stream?source=shop") as stream:
        assert stream.headers["Server"].startswith("nginx")
        assert stream.readline().startswith(b"id: ")
        events = events_in(stream)
        for _ in range(3):
            last = publish()
            assert next(events)["id"] == last
    missed = publish()
    assert next(proxied.events(f"/eep/stream?last_event_id={last}"))["id"] == missed


def test_a_waiting_runs_events_come_while_its_stream_is_open(host, proxied):
    host.register("ask", b"steps: {a: {type: approval}, b: {type: approval, after: a}}")
    run = proxied.call("POST", "/runs", {"workflowId": "ask"})
    events = proxied.events(run["eventsUrl"])
    for step in "ab":
        asked = next(event for event in events if event["type"] == "interrupt.requested")
        assert asked["nodeId"] == step
        accept = {"resumeValue": {"action": "accept"}}
        proxied.call("POST", f"{run['statusUrl']}/interrupts/{step}", accept)
    assert [event["type"] for event in events][-1] == "run.completed"
