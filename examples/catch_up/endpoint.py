"""A subscriber's webhook endpoint: it passes EEP's challenge, and keeps what is properly signed."""

import base64
import hmac
import json
import threading
import time
from collections.abc import Iterable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

# EEP has a receiver refuse a signature that is older than this.
FRESH_SECONDS = 60

Headers = dict[str, str]
Reply = tuple[HTTPStatus, bytes]


class Endpoint(ThreadingHTTPServer):
    # The host sends up to 32 events at once.
    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/in"
        self.secret = ""
        self.is_down = False
        # By id, since an event may come more than once.
        self.events: dict[str, Any] = {}
        self.changed = threading.Condition()

    def receive(self, headers: Headers, body: bytes) -> Reply:
        if self.is_down:
            return HTTPStatus.SERVICE_UNAVAILABLE, b""
        if not is_signed(self.secret, headers, body):
            return HTTPStatus.UNAUTHORIZED, b""
        event = json.loads(body)
        with self.changed:
            self.events.setdefault(event["id"], event)
            self.changed.notify_all()
        return HTTPStatus.OK, b""

    def wait_for(self, ids: Iterable[str], seconds: float) -> None:
        wanted = set(ids)
        with self.changed:
            if not self.changed.wait_for(lambda: wanted <= self.events.keys(), seconds):
                raise TimeoutError(f"these never came: {sorted(wanted - self.events.keys())}")


def is_signed(secret: str, headers: Headers, body: bytes) -> bool:
    """What `standardwebhooks` or `eep-signer` would check, for an example that installs nothing."""
    sent_at = headers.get("webhook-timestamp", "")
    if not sent_at.isdecimal() or abs(time.time() - int(sent_at)) > FRESH_SECONDS:
        return False
    signed = f"{headers.get('webhook-id')}.{sent_at}.".encode() + body
    expected = b"v1," + base64.b64encode(hmac.digest(secret.encode(), signed, "sha256"))
    tokens = headers.get("webhook-signature", "").encode().split()
    return bool(secret) and any(hmac.compare_digest(token, expected) for token in tokens)


class Handler(BaseHTTPRequestHandler):
    server: Endpoint

    def do_GET(self) -> None:
        challenge = parse_qs(urlsplit(self.path).query).get("hub.challenge", [""])[0]
        self.reply(HTTPStatus.OK, challenge.encode())

    def do_POST(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", "0")))
        self.reply(*self.server.receive(headers, body))

    def reply(self, status: HTTPStatus, body: bytes) -> None:
        try:
            self.send_response(status)
            self.send_header("Content-Type", "text/plain")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            pass  # The host was killed, and will send the event again.

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        pass
