"""A small shop on loopback, for the examples to call.

GET  /orders/ID    the order, with its total
GET  /stock/ITEM   the count in stock; the warehouse is busy for two requests in three
POST /refunds      pays once for each Idempotency-Key, and answers 409 while that key is in use
GET  /refunds      the refunds that were paid
POST /webhooks     prints the event
"""

import argparse
import itertools
import json
import threading
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ORDER_TOTALS = {"1001": 250, "1002": 40}
STOCK = {"kettle": 12}

Json = dict[str, object]
Reply = tuple[HTTPStatus, Json]


@dataclass
class Ledger:
    """The refunds that were paid, by the key of the request that paid them."""

    refunds: dict[str, Json] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def pay(self, key: str, order: object, amount: object) -> Reply:
        with self.lock:
            asked = {"order": order, "amount": amount}
            paid = self.refunds.setdefault(key, {"id": f"re_{len(self.refunds) + 1}", **asked})
        if not asked.items() <= paid.items():
            return HTTPStatus.UNPROCESSABLE_ENTITY, {"error": "this key paid a different refund"}
        return HTTPStatus.CREATED, paid

    def paid(self) -> list[Json]:
        with self.lock:
            return list(self.refunds.values())


class Shop(ThreadingHTTPServer):
    def __init__(self, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.ledger = Ledger()
        self.warehouse_is_busy = itertools.cycle([True, True, False])
        self.key_locks: dict[str, threading.Lock] = {}

    def get(self, path: str) -> Reply:
        match path.split("/")[1:]:
            case ["orders", order] if order in ORDER_TOTALS:
                return HTTPStatus.OK, {"id": order, "total": ORDER_TOTALS[order]}
            case ["stock", item] if item in STOCK:
                if next(self.warehouse_is_busy):
                    return HTTPStatus.SERVICE_UNAVAILABLE, {"error": "the warehouse is busy"}
                return HTTPStatus.OK, {"count": STOCK[item]}
            case ["refunds"]:
                return HTTPStatus.OK, {"refunds": self.ledger.paid()}
            case _:
                return HTTPStatus.NOT_FOUND, {"error": f"there is no {path}"}

    def post_alone(self, path: str, key: str | None, body: object) -> Reply:
        """Serves one request with a key at a time, and turns others away, as Stripe does."""
        in_use = self.key_locks.setdefault(key, threading.Lock()) if key else threading.Lock()
        if not in_use.acquire(blocking=False):
            return HTTPStatus.CONFLICT, {"error": "a request with this key is under way"}
        try:
            return self.post(path, key, body)
        finally:
            in_use.release()

    def post(self, path: str, key: str | None, body: object) -> Reply:
        if path == "/webhooks":
            print(f"shop: got the event {json.dumps(body)}", flush=True)
            return HTTPStatus.OK, {}
        if path != "/refunds":
            return HTTPStatus.NOT_FOUND, {"error": f"there is no {path}"}
        match body:
            case {"order": order, "amount": amount} if key:
                return self.ledger.pay(key, order, amount)
            case _:
                needs = "a refund needs an Idempotency-Key, and JSON with `order` and `amount`"
                return HTTPStatus.BAD_REQUEST, {"error": needs}


class Handler(BaseHTTPRequestHandler):
    server: Shop

    def do_GET(self) -> None:
        self.reply(*self.server.get(self.path))

    def do_POST(self) -> None:
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", "0"))))
        except ValueError:
            body = None
        self.reply(*self.server.post_alone(self.path, self.headers.get("Idempotency-Key"), body))

    def reply(self, status: HTTPStatus, body: Json) -> None:
        content = json.dumps(body).encode()
        try:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)
        except ConnectionError:
            print("shop: the caller hung up before the reply", flush=True)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        print(f"shop: {self.requestline} -> {code}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--port", type=int, default=7421, help="0 picks a free one")
    with Shop(parser.parse_args().port) as shop:
        print(f"The shop is open at {shop.url}", flush=True)
        try:
            shop.serve_forever()
        except KeyboardInterrupt:
            print("The shop is closed")


if __name__ == "__main__":
    main()
