"""Nothing leaves the host before the sync behind it.

Each change carries a word of its own, and the disk holds the sync that follows the writing of that
word. Until that sync ends, no client may receive the word.
"""

import json
import queue
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus

import pytest
from crashes.client import Abandoned, Client, run_path
from crashes.ledger import Ledger
from crashes.processes import TIMEOUT_SECONDS, eventually, on_postgres, on_sqlite
from endpoint import Endpoint
from host import serving

# Absence has no signal. After the sync is held, this is how long a leak has to show itself.
LEAK_SECONDS = 0.15
NOTED = "com.example.note.made"


class Listener(Endpoint):
    """Records all that the host sends, by channel. The test gives the reply to the step `ask`."""

    def __init__(self, client):
        super().__init__()
        self.client = client
        self.received = []
        self.answers = queue.Queue()

    def receive(self, headers, body):
        self.received.append(("webhook" if "webhook-id" in headers else "call", body.decode()))
        if "x-ask" in headers:
            return HTTPStatus.OK, self.answers.get(timeout=TIMEOUT_SECONDS).encode()
        return HTTPStatus.OK, b""

    def follow(self, channel, path, cursor=None):
        def read():
            with suppress(Abandoned):
                for event in self.client.stream(path, cursor):
                    self.received.append((channel, json.dumps(event)))

        threading.Thread(target=read, daemon=True).start()

    def request(self, method, path, body):
        """Sends it without waiting. Its reply is recorded with the request's body."""

        def send():
            self.client.send(method, path, body)
            self.received.append(("reply", json.dumps(body)))

        threading.Thread(target=send, daemon=True).start()

    def channels_with(self, word):
        reads = {"history": "/eep/events?limit=1000", "runs": "/runs"}
        read = [(name, json.dumps(self.client.get(path))) for name, path in reads.items()]
        return {channel for channel, text in self.received + read if word in text}


@contextmanager
def listening(deployment):
    client = Client(deployment.nodes, Ledger())
    with serving(Listener(client)) as listener:
        ask = {"type": "http", "url": listener.url, "headers": {"x-ask": "1"}}
        tell = {"type": "http", "url": listener.url}
        steps = {
            "ask": {**ask, "json": {"word": "{{ inputs.word }}"}},
            "relay": {**tell, "after": "ask", "json": {"word": "{{ steps.ask.body }}"}},
            "gate": {"type": "approval", "after": "relay"},
            "tell": {**tell, "after": "gate", "json": {"word": "{{ steps.gate.feedback }}"}},
            "rest": {"type": "sleep", "after": "tell", "for": "1h"},
        }
        workflow = {"inputs": {"word": {"type": "string"}}, "steps": steps}
        client.send("PUT", "/api/workflows/talk", workflow)
        first = client.send("POST", "/api/events", {"source": "notes", "type": NOTED}).body["id"]
        for source, types in [("notes", NOTED), ("talk", "dev.openwop.*")]:
            fields = {"source": source, "types": [types], "url": listener.url}
            client.send("POST", "/api/subscriptions", fields)
        listener.follow("feed stream", "/eep/stream", first)
        try:
            yield listener
        finally:
            client.abandoned.set()


def early_channels(faults, listener, word, act, expected):
    """Has `act` bring the word in, and returns where it came out while its sync was held."""
    with faults.holding_the_sync_of(word):
        # Twice, since a page's edge may cut one.
        act(f"{word} {word}")
        faults.wait_until_held()
        seconds = TIMEOUT_SECONDS if faults.is_on("lying") else LEAK_SECONDS
        eventually(lambda: listener.channels_with(word) >= expected, seconds)
        early = listener.channels_with(word)
    assert eventually(lambda: listener.channels_with(word) >= expected), f"{word} was not heard"
    return early


def leaks(faults, listener):
    """Takes a run through each kind of change, and returns the early channels of each."""
    client, post = listener.client, partial(listener.request, "POST")
    found = {}

    def change(word, act, *channels):
        expected = {"history", "feed stream", "webhook", *channels}
        found[word] = early_channels(faults, listener, word, act, expected)

    def publish(text):
        post("/api/events", {"source": "notes", "type": NOTED, "subject": text})

    def start(text):
        post("/runs", {"workflowId": "talk", "inputs": {"word": text}})

    def approve(text):
        post(f"{run}/interrupts/gate", {"resumeValue": {"action": "accept", "feedback": text}})

    def cancel(text):
        post(f"{run}/cancel", {"reason": text})

    change("word-published", publish, "reply")
    change("word-started", start, "reply", "runs", "call")
    run = run_path(client.get("/runs")["runs"][0]["runId"])
    listener.follow("run stream", f"{run}/events?streamMode=debug")
    change("word-answered", listener.answers.put, "run stream", "call")
    assert eventually(lambda: client.get(run)["status"] == "waiting-approval")
    change("word-approved", approve, "reply", "run stream", "call")
    change("word-cancelled", cancel, "reply", "run stream")
    return found


@pytest.mark.parametrize(
    "deployed", [on_sqlite, partial(on_postgres, count=1)], ids=["sqlite", "pg"]
)
def test_no_reply_frame_or_call_precedes_its_sync(binary, tmp_path, faults, deployed):
    with deployed(binary, tmp_path, faults.variables) as host, listening(host) as listener:
        assert list(leaks(faults, listener).values()) == [set()] * 5


def test_a_sync_that_is_not_awaited_shows_on_every_channel(binary, tmp_path, faults):
    faults.set("lying")
    with on_sqlite(binary, tmp_path, faults.variables) as host, listening(host) as listener:
        early = leaks(faults, listener).values()
    assert all(early)
    every = {"reply", "history", "runs", "feed stream", "run stream", "webhook", "call"}
    assert set().union(*early) == every
