"""The clients that follow the tenant's feed from a cursor, until the workload ends."""

import time
from collections.abc import Iterator
from typing import Any

from .client import Client
from .ledger import EventDigest


def history(client: Client, since: str | None, limit: int) -> Iterator[Any]:
    """Pages to the present end of the feed."""
    while True:
        page = client.get(f"/eep/events?limit={limit}" + (f"&since={since}" if since else ""))
        yield from page["events"]
        if not (since := page.get("next_cursor")):
            return


def read_history(client: Client, seen: list[EventDigest]) -> None:
    while True:
        for event in history(client, seen[-1].id, limit=50):
            seen.append(EventDigest.of(event))
        time.sleep(0.05)


def read_stream(client: Client, seen: list[EventDigest]) -> None:
    for event in client.stream("/eep/stream", seen[-1].id):
        seen.append(EventDigest.of(event))
