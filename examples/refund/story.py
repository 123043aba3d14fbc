"""Takes one refund through two crashes, and shows that it is paid once.

It starts its own shop and its own host, on free loopback ports and a temporary database.
"""

import argparse
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import urllib.request
from collections.abc import Iterator
from http.client import HTTPResponse
from pathlib import Path
from typing import Any

from shop import Reply, Shop

WORKFLOW = Path(__file__).with_name("refund.yaml")
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Host:
    """A `throughline serve` that can be killed and started again on the same database."""

    def __init__(self, binary: str, directory: str) -> None:
        self.binary = binary
        self.directory = directory
        self.key = secrets.token_urlsafe()
        self.start()

    def start(self) -> None:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("THROUGHLINE_")}
        self.process = subprocess.Popen(
            [self.binary, "serve", "--listen", "127.0.0.1:0", "--allow-egress", "127.0.0.1"],
            cwd=self.directory,
            env={**inherited, "THROUGHLINE_API_KEY": self.key},
            stdout=subprocess.PIPE,
            text=True,
        )
        first_line = next(self.process.stdout or iter([]), None)
        if first_line is None:
            sys.exit("the host did not start")
        self.url = first_line.split()[-1]

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()

    def open(self, method: str, path: str, body: bytes | None = None) -> HTTPResponse:
        headers = {"Authorization": f"Bearer {self.key}"}
        request = urllib.request.Request(self.url + path, body, headers, method=method)
        response: HTTPResponse = DIRECT.open(request, timeout=60)
        return response

    def call(self, method: str, path: str, body: object = None) -> Any:
        with self.open(method, path, None if body is None else json.dumps(body).encode()) as reply:
            return json.load(reply)

    def register(self, workflow_id: str, source: bytes) -> None:
        self.open("PUT", f"/api/workflows/{workflow_id}", source).close()

    def events(self, path: str) -> Iterator[Any]:
        with self.open("GET", path) as stream:
            yield from (json.loads(line[5:]) for line in stream if line.startswith(b"data:"))


class StallingShop(Shop):
    """Pays a refund at once, and holds its reply back until it is told to go on."""

    def __init__(self) -> None:
        super().__init__()
        self.has_paid = threading.Event()
        self.may_reply = threading.Event()
        self.keys_seen: list[str | None] = []

    def post(self, path: str, key: str | None, body: object) -> Reply:
        self.keys_seen.append(key)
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
    host.kill()
    host.start()
    print(f"   The run is {host.call('GET', run['statusUrl'])['status']}.")

    print("3. Approve.")
    accept = {"resumeValue": {"action": "accept"}}
    host.call("POST", f"{run['statusUrl']}/interrupts/review", accept)
    if not shop.has_paid.wait(timeout=60):
        sys.exit("the host never asked the shop to pay")

    print("4. kill -9 the host after the shop has paid but before it replies, and start it again.")
    host.kill()
    shop.may_reply.set()
    host.start()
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", nargs="?", default="throughline", help="default: from PATH")
    named = parser.parse_args().binary
    binary = shutil.which(named)
    if binary is None:
        parser.error(f"cannot find {named}; run `cargo build`, and pass target/debug/throughline")
    with tempfile.TemporaryDirectory() as directory, StallingShop() as shop:
        threading.Thread(target=shop.serve_forever, daemon=True).start()
        host = Host(os.path.abspath(binary), directory)
        try:
            tell(host, shop)
        finally:
            host.kill()
            shop.may_reply.set()
            shop.shutdown()


if __name__ == "__main__":
    main()
