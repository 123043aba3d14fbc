"""The mock services that the host calls: a shop for its steps, and a subscriber's endpoint."""

import itertools
import json
import random
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .ledger import Call, Delivery, EventDigest, Ledger


class MockServices(ThreadingHTTPServer):
    """Replies after a delay, so that kills hit calls in flight, and refuses some calls once."""

    request_queue_size = 256

    def __init__(self, ledger: Ledger, rng: random.Random) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.ledger = ledger
        self.rng = rng
        self.receipts = itertools.count()
        self.refused: set[str] = set()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def refuses(self, key: str) -> bool:
        if key in self.refused or self.rng.random() > 0.03:
            return False
        self.refused.add(key)
        self.ledger.count("calls and deliveries refused on purpose")
        return True

    def take_call(self, step: str, key: str, body: Any) -> tuple[int, object]:
        call = Call(body["job"], step, key, next(self.receipts), body.get("quoted"))
        self.ledger.calls.append(call)
        return (503, {}) if self.refuses(key) else (200, {"receipt": call.receipt})

    def take_delivery(self, webhook_id: str, event: Any) -> tuple[int, object]:
        if self.refuses(webhook_id):
            return 503, {}
        self.ledger.deliveries.append(Delivery(EventDigest.of(event), webhook_id))
        return 200, {}


class Handler(BaseHTTPRequestHandler):
    server: MockServices

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        length = int(self.headers.get("content-length", "0"))
        content = self.rfile.read(length)
        if not content or len(content) < length:
            return  # Its sender was killed.
        body = json.loads(content)
        if self.path == "/webhook":
            status, answer = self.server.take_delivery(self.headers.get("webhook-id", ""), body)
        else:
            key = self.headers.get("idempotency-key", "")
            status, answer = self.server.take_call(self.path[1:], key, body)
        time.sleep(self.server.rng.uniform(0, 0.03))
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        pass
