"""Takes a subscriber through an outage and several crashes, and accounts for every event.

It starts its own endpoint and its own host, on free loopback ports and a temporary database.
"""

import json
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from urllib.error import HTTPError

sys.path.insert(0, str(Path(__file__).parents[1]))

from endpoint import Endpoint
from host import PATIENCE_SECONDS, Host, binary_from_arguments, serving, wait_until
from subscriber import Subscriber

PAID = "com.example.invoice.paid"

# A real schedule takes hours. Only test mode allows one this short, or a short retention.
FLAGS = ["--test-mode", "--retry-schedule", "20ms,20ms"]


class Billing:
    """The service that publishes. Its invoices are numbered from 1."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.ids: list[str] = []

    def publish(self, count: int) -> list[str]:
        numbers = range(len(self.ids) + 1, len(self.ids) + count + 1)
        batch = [{"source": "acme", "type": PAID, "data": {"invoice": n}} for n in numbers]
        self.ids += self.host.call("POST", "/api/events", batch)["ids"]
        return self.ids[-count:]

    def invoices(self, ids: Iterable[str]) -> list[int]:
        return sorted(self.ids.index(event_id) + 1 for event_id in ids)


def outage(billing: Billing, acme: Subscriber, endpoint: Endpoint) -> None:
    (last_seen,) = endpoint.events
    print("2. The endpoint goes down, and five invoices use up their attempts.")
    endpoint.is_down = True
    billing.publish(5)
    paused = acme.wait_for_pause(last_seen)
    print(f"   The subscription is {paused['status']}: {paused['reason']}.")

    print("3. Five more invoices come, with a kill -9 of the host among them.")
    billing.publish(3)
    billing.host.restart()
    billing.publish(2)

    print("4. Acme reads history, and asks the delivery log about each event in it.")
    owed = [event["id"] for event in acme.history(last_seen) if event["type"] == PAID]
    attempts = {event_id: acme.log(f"event_id={event_id}")["attempts"] for event_id in owed}
    refused = [event_id for event_id in owed if attempts[event_id]]
    never_sent = [event_id for event_id in owed if not attempts[event_id]]
    answers = ", ".join(f"{a['status_code']} {a['final_status']}" for a in attempts[refused[0]])
    print(f"   Its endpoint refused {billing.invoices(refused)}. The first: {answers}.")
    print(f"   The host never sent {billing.invoices(never_sent)}.")

    print("5. The endpoint is back. Acme recovers, and the host is killed once it has agreed.")
    endpoint.is_down = False
    print(f"   Undelivered: {acme.undelivered()}. Queued: {acme.recover()}.")
    billing.host.restart()
    endpoint.wait_for(owed, PATIENCE_SECONDS)
    wait_until(lambda: acme.undelivered() == 0)
    print(f"   It has {billing.invoices(endpoint.events)}.")


def long_absence(billing: Billing, acme: Subscriber, endpoint: Endpoint) -> list[str]:
    """Returns the events that Acme is told it has lost."""
    last_seen = max(endpoint.events)
    print("6. Acme pauses, and stays away for longer than three more invoices are kept.")
    wait_until(lambda: acme.delivered() >= endpoint.events.keys())
    acme.pause()
    billing.publish(3)
    billing.host.restart("--event-retention", "1ms")
    wait_until(lambda: not acme.call("GET", "/eep/events?limit=1")["events"])
    billing.host.restart()

    lost = []
    for gap in acme.resume():
        first, last = gap["first_event_id"], gap["last_event_id"]
        ends = " to ".join(map(str, billing.invoices([first, last])))
        print(f"   The resume reports {gap['count']} events as {gap['reason']}: invoices {ends}.")
        lost += [event_id for event_id in billing.ids if first <= event_id <= last]
    try:
        print(f"   History has {len(list(acme.history(last_seen)))} events.")
    except HTTPError as refusal:
        print(f"   History answers {refusal.code}: {json.load(refusal)['error']}.")
    return lost


def tell(host: Host, endpoint: Endpoint) -> None:
    print("1. Acme gets a key for its own entity, subscribes, and receives invoice 1.")
    billing = Billing(host)
    key = host.call("POST", "/api/keys", {"name": "acme", "sources": ["acme"]})["key"]
    acme = Subscriber(host, key, "acme", "com.example.invoice.*", endpoint.url)
    endpoint.secret = acme.secret
    endpoint.wait_for(billing.publish(1), PATIENCE_SECONDS)
    wait_until(acme.delivered)

    outage(billing, acme, endpoint)
    lost = long_absence(billing, acme, endpoint)
    unaccounted = set(billing.ids) - endpoint.events.keys() - set(lost)
    print(
        f"Published: {len(billing.ids)}. Received: {len(endpoint.events)}. "
        f"Reported as pruned: {len(lost)}. Unaccounted for: {len(unaccounted)}."
    )


def main() -> None:
    binary = binary_from_arguments(__doc__)
    with tempfile.TemporaryDirectory() as directory, serving(Endpoint()) as endpoint:
        host = Host(binary, directory, *FLAGS)
        try:
            tell(host, endpoint)
        finally:
            host.kill()


if __name__ == "__main__":
    main()
