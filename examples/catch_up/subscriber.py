"""What a customer asks of the publisher, with a key that is confined to its own entity."""

from collections.abc import Iterator
from typing import Any

from host import Host


class Subscriber:
    def __init__(self, host: Host, key: str, source: str, pattern: str, url: str) -> None:
        self.host = host
        self.key = key
        terms = {
            "source_did": source,
            "event_types": [pattern],
            "delivery_method": "webhook",
            "delivery_url": url,
        }
        created = self.call("POST", "/eep/subscribe", terms)
        self.path = f"/eep/subscriptions/{created['subscription_id']}"
        self.secret: str = created["delivery_secret"]

    def call(self, method: str, path: str, body: object = None) -> Any:
        return self.host.call(method, path, body, self.key)

    def wait_for_pause(self, since: str) -> Any:
        """Returns the subscription, once the host has said on the stream that it is paused."""
        path = f"/eep/stream?events=com.eep.subscription.paused&last_event_id={since}"
        next(self.host.events(path, self.key))
        return self.call("GET", self.path)

    def pause(self) -> None:
        self.call("POST", f"{self.path}/pause")

    def resume(self) -> Any:
        """Starts the backlog, and returns the gaps: the events that will not come by themselves."""
        return self.call("POST", f"{self.path}/resume")["gaps"]

    def log(self, query: str) -> Any:
        return self.call("GET", f"{self.path}/delivery-log?{query}")

    def delivered(self) -> set[str]:
        """The latest events that the host knows to have arrived."""
        return {attempt["event_id"] for attempt in self.log("status=delivered")["attempts"]}

    def history(self, since: str) -> Iterator[Any]:
        """Every event after `since`. It raises a 410 if retention has taken one of them."""
        cursor: str | None = since
        while cursor:
            page = self.call("GET", f"/eep/events?since={cursor}")
            yield from page["events"]
            cursor = page.get("next_cursor")

    def undelivered(self) -> int:
        return int(self.call("GET", self.path)["undelivered"])

    def recover(self) -> int:
        """Ends a pause that failures caused, and returns how many undelivered events will come."""
        return int(self.call("POST", f"{self.path}/recover")["queued"])

    def redeliver(self, ids: list[str]) -> Any:
        """Has these events sent again, whether they have arrived or not."""
        return self.call("POST", f"{self.path}/redeliver", {"event_ids": ids})["redelivered"]
