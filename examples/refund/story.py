"""Takes one refund through two crashes, and shows that it is paid once.

It starts its own shop and its own host, on free loopback ports and a temporary database.
"""

import json
import sys
import tempfile
import threading
from http import HTTPStatus
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from host import PATIENCE_SECONDS, Host, binary_from_arguments, serving
from shop import Reply, Shop

WORKFLOW = Path(__file__).with_name("refund.yaml")


class StallingShop(Shop):
    """Pays a refund at once, and stays busy with it until it has turned one repeat away."""

    def __init__(self) -> None:
        super().__init__()
        self.has_paid = threading.Event()
        self.may_reply = threading.Event()
        self.keys_seen: list[str | None] = []

    def post_alone(self, path: str, key: str | None, body: object) -> Reply:
        self.keys_seen.append(key)
        status, answer = super().post_alone(path, key, body)
        if key and status == HTTPStatus.CONFLICT:
            self.may_reply.set()
            with self.key_locks[key]:  # The first request ends, so the next repeat is served.
                pass
        return status, answer

    def post(self, path: str, key: str | None, body: object) -> Reply:
        reply = super().post(path, key, body)
        self.has_paid.set()
        self.may_reply.wait()
        return reply


def tell(host: Host, shop: StallingShop) -> None:
    print("1. Register the workflow, and start a refund of order 1001.")
    host.register("refund", WORKFLOW.read_bytes())
    inputs = {"shop": shop.url, "order_id": "1001"}
    run = host.call("POST", "/runs", {"workflowId": "refund", "inputs": inputs})
    asked = next(e for e in host.events(run["eventsUrl"]) if e["type"] == "interrupt.requested")
    print(f"   It asks: {asked['payload']['data']['title']}")

    print("2. kill -9 the host while the run waits, and start it again.")
    host.restart()
    print(f"   The run is {host.call('GET', run['statusUrl'])['status']}.")

    print("3. Approve.")
    accept = {"resumeValue": {"action": "accept"}}
    host.call("POST", f"{run['statusUrl']}/interrupts/review", accept)
    if not shop.has_paid.wait(PATIENCE_SECONDS):
        sys.exit("the host never asked the shop to pay")

    print("4. kill -9 the host after the shop has paid but before it replies, and start it again.")
    host.restart()
    *_, ending = host.events(run["eventsUrl"])
    print(f"   The run ends with {ending['type']}: {json.dumps(ending['payload'].get('outputs'))}")

    print("5. The tenant's feed, from GET /eep/events:")
    for event in host.call("GET", "/eep/events")["events"]:
        data = event["data"]
        print(f"   {data['sequence']:>2} {data['type']} {data.get('nodeId', '')}".rstrip())
    print(
        f"Requests to pay: {len(shop.keys_seen)}. Idempotency keys: {len(set(shop.keys_seen))}. "
        f"Refunds paid: {len(shop.ledger.paid())}."
    )


def main() -> None:
    binary = binary_from_arguments(__doc__)
    with tempfile.TemporaryDirectory() as directory, serving(StallingShop()) as shop:
        host = Host(binary, directory)
        try:
            tell(host, shop)
        finally:
            host.kill()
            shop.may_reply.set()


if __name__ == "__main__":
    main()
