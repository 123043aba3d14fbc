"""Stands in, on one loopback port, for every service that the three jobs call."""

import json
import queue
import threading
import urllib.request
from collections.abc import Sequence
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from host import DIRECT, PATIENCE_SECONDS

ORDER_TOTALS = {"1001": 250, "1002": 40}
CLOSED_ACCOUNTS = {"1002"}
RECORDS = [{"id": n, "email": f"c{n}@example.com" if n % 1250 else None} for n in range(1, 5001)]
KEYS = {"shop": "the-shop-key", "bank": "the-bank-key"}

Reply = tuple[HTTPStatus, object]


class Services(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, records: Sequence[object] = RECORDS) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.records = records
        self.chat: queue.Queue[str] = queue.Queue()
        self.payouts: dict[str, dict[str, str]] = {}
        self.refunded: set[str] = set()
        self.mirror: dict[str, object] = {}
        self.key_locks: dict[str, threading.Lock] = {}

    def addresses(self) -> dict[str, str]:
        names = ["shop", "bank", "mail", "crm", "mirror"]
        return {f"{name.upper()}_URL": f"{self.url}/{name}" for name in names}

    def secrets(self) -> dict[str, str]:
        keys = {f"{name.upper()}_KEY": key for name, key in KEYS.items()}
        return {**keys, "CHAT_URL": f"{self.url}/chat", "OPENAI_BASE_URL": f"{self.url}/model"}

    def answer_alone(self, route: list[str], query: dict[str, str], key: str, body: Any) -> Reply:
        """Serves one POST with a key at a time, and turns others away, as Stripe does."""
        if route[0] != "POST" or not key:
            return self.answer(route, query, key, body)
        in_use = self.key_locks.setdefault(key, threading.Lock())
        if not in_use.acquire(blocking=False):
            return HTTPStatus.CONFLICT, {"error": "a request with this key is under way"}
        try:
            return self.answer(route, query, key, body)
        finally:
            in_use.release()

    def answer(self, route: list[str], query: dict[str, str], key: str, body: Any) -> Reply:
        match route:
            case ["GET", "shop", "orders", order] if order in ORDER_TOTALS:
                return HTTPStatus.OK, {"total": ORDER_TOTALS[order]}
            case ["PUT", "shop", "orders", order, "hold"]:
                if order in self.refunded:
                    return HTTPStatus.CONFLICT, {"error": "the order has been refunded"}
                print(f"   shop: order {order} is on hold")
            case ["DELETE", "shop", "orders", order, "hold"]:
                print(f"   shop: order {order} is released")
            case ["POST", "shop", "orders", order, "refund"]:
                self.refunded.add(order)
                print(f"   shop: order {order} is refunded")
            case ["POST", "bank", "payouts"]:
                return HTTPStatus.CREATED, self.pay(key, body)
            case ["POST", "bank", "payouts", payout, "reversal"]:
                print(f"   bank: {payout} is reversed")
            case ["POST", "chat"]:
                self.chat.put(body["text"])
            case ["POST", "mail", "messages"]:
                print(f"   mail to {body['to']}: {body['text']}")
            case ["GET", "crm", "records"]:
                start = int(query.get("cursor", "0"))
                end = start + int(query["limit"])
                cursor = end if end < len(self.records) else None
                return HTTPStatus.OK, {"records": self.records[start:end], "next": cursor}
            case ["PUT", "mirror", "records", record]:
                if body["email"] is None:
                    return HTTPStatus.BAD_REQUEST, {"error": "a record needs an email"}
                self.mirror[record] = body
            case _:
                return HTTPStatus.NOT_FOUND, {"error": "there is no such thing"}
        return HTTPStatus.OK, {}

    def pay(self, key: str, asked: Any) -> dict[str, str]:
        """Pays once for each key. Its callback races its reply, as a real bank's can."""
        if key not in self.payouts:
            payout = f"po_{len(self.payouts) + 1}"
            self.payouts[key] = {"id": payout}
            print(f"   bank: {payout} pays {asked['amount']}")
            status = "returned" if asked["order"] in CLOSED_ACCOUNTS else "paid"
            report = {"payout": payout, "status": status}
            threading.Thread(target=post, args=[asked["callback"], report]).start()
        return self.payouts[key]


def post(url: str, body: object, headers: dict[str, str] | None = None) -> Any:
    headers = {"Content-Type": "application/json", **(headers or {})}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with DIRECT.open(request, timeout=PATIENCE_SECONDS) as reply:
        return json.load(reply)


def drafted(prompt: str) -> str:
    """A model with two answers, streamed word by word as OpenAI's chat completions are."""
    text = "We are sorry! It ships today." if "sorry" in prompt else "It ships today."
    choices: list[object] = [{"delta": {"content": f"{word} "}} for word in text.split()[:-1]]
    choices.append({"delta": {"content": text.split()[-1]}, "finish_reason": "stop"})
    chunks = [json.dumps({"model": "stand-in", "choices": [choice]}) for choice in choices]
    return "".join(f"data: {chunk}\n\n" for chunk in [*chunks, "[DONE]"])


class Handler(BaseHTTPRequestHandler):
    server: Services
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self) -> None:
        url = urlsplit(self.path)
        route = [self.command, *url.path.split("/")[1:]]
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", "0"))) or "null")
        if route[1] in KEYS and self.headers["Authorization"] != f"Bearer {KEYS[route[1]]}":
            self.reply(HTTPStatus.UNAUTHORIZED, "text/plain", "the key is wrong")
        elif route == ["POST", "model", "chat", "completions"]:
            self.reply(HTTPStatus.OK, "text/event-stream", drafted(body["messages"][-1]["content"]))
        else:
            query, key = dict(parse_qsl(url.query)), self.headers.get("Idempotency-Key", "")
            status, answer = self.server.answer_alone(route, query, key, body)
            self.reply(status, "application/json", json.dumps(answer))

    do_GET = do_POST = do_PUT = do_DELETE = respond

    def reply(self, status: HTTPStatus, media_type: str, text: str) -> None:
        content = text.encode()
        self.send_response_only(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
