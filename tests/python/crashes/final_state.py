"""What the host holds at the end of a workload, read afresh through its API."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from .client import Client, run_path
from .ledger import TERMINAL_EVENTS, EventDigest
from .readers import history
from .writers import SOURCE, SUBSCRIBED


class FeedEvent(NamedTuple):
    seen: EventDigest
    # A published event's token, or a run's id.
    subject: str
    is_published: bool
    is_subscribed: bool


class RunEvent(NamedTuple):
    seen: EventDigest
    sequence: int
    type: str
    step: str | None = None
    # The mock's receipt for the call that completed this step.
    receipt: int | None = None


class Run(NamedTuple):
    id: str
    job: str
    status: str
    log: list[RunEvent]


@dataclass
class FinalState:
    feed: list[FeedEvent]
    runs: list[Run]


def read_feed(client: Client) -> list[FeedEvent]:
    return [
        FeedEvent(
            EventDigest.of(event),
            event.get("subject", ""),
            is_published=event["type"] == SUBSCRIBED[SOURCE],
            is_subscribed=event["type"] in SUBSCRIBED.values(),
        )
        for event in history(client, None, limit=1000)
    ]


def read_runs(client: Client) -> list[Run]:
    return [
        Run(run["runId"], run["inputs"]["job"], run["status"], read_log(client, run["runId"]))
        for run in snapshots(client)
    ]


def have_all_ended(client: Client) -> bool:
    return all(f"run.{run['status']}" in TERMINAL_EVENTS for run in snapshots(client))


def snapshots(client: Client) -> Iterator[Any]:
    page = client.get("/runs?limit=100")
    yield from page["runs"]
    while cursor := page.get("nextCursor"):
        page = client.get(f"/runs?limit=100&cursor={cursor}")
        yield from page["runs"]


def read_log(client: Client, run_id: str) -> list[RunEvent]:
    return [
        RunEvent(
            EventDigest.of(event),
            event["sequence"],
            event["type"],
            event.get("nodeId"),
            event["payload"].get("outputs", {}).get("body", {}).get("receipt"),
        )
        for event in client.get(f"{run_path(run_id)}/events/poll")["events"]
    ]
