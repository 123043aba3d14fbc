"""The record of every reply that the clients got. Threads only ever add to it."""

import hashlib
import json
import threading
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

TERMINAL_EVENTS = ("run.completed", "run.failed", "run.cancelled")


class ViolationKind(Enum):
    LOST = "something acknowledged was lost"
    DOUBLED = "one request took effect twice"
    UNASKED = "something took effect that was refused or never asked for"
    ENDED_TWICE = "a run went on after its end"
    UNFINISHED = "a run did not reach its end"
    KEY = "an effect did not keep a key of its own"
    CURSOR = "a cursor skipped, repeated or was refused"
    UNDELIVERED = "a subscriber did not get an event as it is in the feed"
    UNEXPECTED = "a client could not go on"


class Violation(NamedTuple):
    kind: ViolationKind
    detail: str

    def __str__(self) -> str:
        return f"{self.kind.value}: {self.detail}"


class EventDigest(NamedTuple):
    """The id and a hash of an event that a client saw, small enough to keep by the million."""

    id: str
    digest: bytes

    @classmethod
    def of(cls, event: dict[str, Any]) -> "EventDigest":
        content = {name: value for name, value in event.items() if name != "eep_subscription_id"}
        digest = hashlib.blake2b(json.dumps(content, sort_keys=True).encode(), digest_size=8)
        return cls(event.get("id") or event["eventId"], digest.digest())


class Call(NamedTuple):
    """A step's request as the mock service got it. Every call gets a receipt of its own."""

    job: str
    step: str
    key: str
    receipt: int
    # The receipt of the step before, as this one quoted it.
    quoted: int | None


class Delivery(NamedTuple):
    event: EventDigest
    webhook_id: str


@dataclass
class Ledger:
    """A job is a client's name for one run, and a token its name for one published event."""

    # Each acknowledgement, so a repeated request is here again: (job, run id), (token, event id).
    started: list[tuple[str, str]] = field(default_factory=list)
    published: list[tuple[str, str]] = field(default_factory=list)
    # By job: whether the request was accepted.
    approvals: dict[str, bool] = field(default_factory=dict)
    cancels: dict[str, bool] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)
    # All that came through a cursor, in order: by the reader's name, and by job.
    feed_readers: dict[str, list[EventDigest]] = field(default_factory=dict)
    run_readers: dict[str, list[EventDigest]] = field(default_factory=dict)
    # Those that a client noticed by itself, before the audit.
    violations: list[Violation] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    counts_lock: threading.Lock = field(default_factory=threading.Lock)

    def count(self, what: str) -> None:
        with self.counts_lock:
            self.counts[what] += 1
