"""The clients that change things. Each writes an answer into the ledger as soon as it has it."""

import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from .client import Client, run_path
from .ledger import TERMINAL_EVENTS, EventDigest

SOURCE = "shop"
WORKFLOW = "order"
# What the subscriber asks for: each source's one type of event.
SUBSCRIBED = {SOURCE: "com.example.order.noted", WORKFLOW: "dev.openwop.event.run.completed"}


def set_up(client: Client, services: str) -> None:
    job = {"job": "{{ inputs.job }}"}
    call = {"type": "http", "retry": {"attempts": 10, "delay": "50ms"}}
    quoting = {**job, "quoted": "{{ steps.charge.body.receipt }}"}
    steps = {
        "charge": {**call, "url": f"{services}/charge", "json": job},
        "nap": {"type": "sleep", "after": "charge", "for": "40ms"},
        "review": {"type": "approval", "after": "nap", "required_if": "inputs.is_gated"},
        "ship": {**call, "after": "review", "url": f"{services}/ship", "json": quoting},
    }
    inputs = {"job": {"type": "string"}, "is_gated": {"type": "boolean"}}
    client.send("PUT", f"/api/workflows/{WORKFLOW}", {"inputs": inputs, "steps": steps})
    for source, event_type in SUBSCRIBED.items():
        fields = {"source": source, "types": [event_type], "url": f"{services}/webhook"}
        client.send("POST", "/api/subscriptions", fields, key=f"subscribe-{source}")


def publish(client: Client, tokens: list[str], is_keyed_by_header: bool = True) -> list[str]:
    events = [{"source": SOURCE, "type": SUBSCRIBED[SOURCE], "subject": token} for token in tokens]
    if not is_keyed_by_header:
        events = [{**event, "idempotency_key": event["subject"]} for event in events]
    key = tokens[0] if is_keyed_by_header else ""
    ids: list[str] = client.send("POST", "/api/events", events, key).body["ids"]
    client.ledger.published.extend(zip(tokens, ids, strict=True))
    client.ledger.count("changes acknowledged")
    return ids


class Writer:
    def __init__(self, client: Client, rng: random.Random) -> None:
        self.client = client
        self.ledger = client.ledger
        self.rng = rng
        self.earlier: list[Callable[[], object]] = []

    def publish_some(self, name: str) -> None:
        tokens = [f"{name}-{n}" for n in range(self.rng.randint(1, 4))]
        self.remember(partial(publish, self.client, tokens, self.rng.random() < 0.5))
        self.earlier[-1]()

    def run_one(self, job: str) -> None:
        plan = self.rng.choice(["leave", "leave", "approve", "approve", "cancel", "race"])
        is_gated = plan in ("approve", "race")
        self.remember(partial(self.start, job, is_gated))
        path = self.start(job, is_gated)
        if plan == "cancel":
            time.sleep(self.rng.uniform(0, 0.1))
            self.cancel(job, path)
        elif is_gated:
            self.follow(
                job, path, [self.approve, self.cancel] if plan == "race" else [self.approve]
            )

    def remember(self, request: Callable[[], object]) -> None:
        """Now and then it first repeats a request from any number of crashes ago."""
        if self.earlier and self.rng.random() < 0.2:
            self.rng.choice(self.earlier)()
        self.earlier.append(request)

    def start(self, job: str, is_gated: bool) -> str:
        order = {"workflowId": WORKFLOW, "inputs": {"job": job, "is_gated": is_gated}}
        run_id = self.client.send("POST", "/runs", order, key=job).body["runId"]
        self.ledger.started.append((job, run_id))
        self.ledger.count("changes acknowledged")
        return run_path(run_id)

    def follow(self, job: str, path: str, answers: list[Callable[[str, str], None]]) -> None:
        """Reads the run's stream to its end, and sends all the answers at once when it waits."""
        seen = self.ledger.run_readers.setdefault(job, [])
        self.rng.shuffle(answers)
        with closing(self.client.stream(f"{path}/events?streamMode=debug", None)) as events:
            for event in events:
                seen.append(EventDigest.of(event))
                if event["type"] in TERMINAL_EVENTS:
                    return
                if event["type"] == "node.suspended":
                    with ThreadPoolExecutor() as pool:
                        list(pool.map(lambda answer: answer(job, path), answers))

    def approve(self, job: str, path: str) -> None:
        answer = {"resumeValue": {"action": "accept"}}
        loss = "interrupt_already_resolved"
        reply = self.client.send("POST", f"{path}/interrupts/review", answer, f"yes-{job}", loss)
        self.ledger.approvals[job] = reply.status < 300

    def cancel(self, job: str, path: str) -> None:
        reply = self.client.send("POST", f"{path}/cancel", {}, f"cancel-{job}", "run_terminal")
        self.ledger.cancels[job] = reply.status < 300
