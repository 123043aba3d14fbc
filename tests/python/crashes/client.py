"""Requests to whichever node is up, repeated as a careful client repeats them."""

import itertools
import json
import threading
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import Any, NamedTuple

from .ledger import Ledger
from .processes import API_KEY, TIMEOUT_SECONDS, Node

CONNECTION_ERRORS = (OSError, HTTPException)


class Abandoned(Exception):
    """The workload has ended, so the client gives up its request."""


class Refused(Exception):
    def __init__(self, path: str, status: int, body: object) -> None:
        super().__init__(f"{path} gave {status} {body}")
        self.status = status


class Reply(NamedTuple):
    status: int
    body: Any
    headers: dict[str, str]


def run_path(run_id: str) -> str:
    return "/runs/" + run_id.replace("/", "~2F")


class Client:
    def __init__(self, nodes: list[Node], ledger: Ledger) -> None:
        self.nodes = nodes
        self.ledger = ledger
        self.abandoned = threading.Event()
        self.requests = itertools.count()

    def pick_port(self) -> int:
        while not self.abandoned.is_set():
            if ports := [port for node in self.nodes if (port := node.port)]:
                return ports[next(self.requests) % len(ports)]
            time.sleep(0.01)
        raise Abandoned

    @contextmanager
    def open(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] = {}
    ) -> Iterator[HTTPResponse]:
        content = None if body is None else json.dumps(body)
        with closing(HTTPConnection("127.0.0.1", self.pick_port(), TIMEOUT_SECONDS)) as link:
            link.request(method, path, content, {"Authorization": f"Bearer {API_KEY}", **headers})
            with link.getresponse() as response:
                yield response

    def once(self, method: str, path: str, body: object = None, key: str = "") -> Reply:
        headers = {"Idempotency-Key": key.ljust(22, "~")} if key else {}
        with self.open(method, path, body, headers) as response:
            content = json.loads(response.read() or "null")
            return Reply(response.status, content, {k.lower(): v for k, v in response.getheaders()})

    def send(
        self, method: str, path: str, body: object = None, key: str = "", may_lose: str = ""
    ) -> Reply:
        """Repeats a request until it succeeds, or loses a race with the error `may_lose`."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            try:
                reply = self.once(method, path, body, key)
            except CONNECTION_ERRORS:
                self.ledger.count("requests cut off")
            else:
                if "openwop-idempotent-replay" in reply.headers:
                    self.ledger.count("replies replayed")
                if reply.status < 300 or reply.body["error"] == may_lose:
                    return reply
                if reply.status != 503 and reply.body["error"] != "idempotency_in_flight":
                    raise Refused(path, reply.status, reply.body)
                self.ledger.count(f"replies of {reply.status}")
            time.sleep(0.05)
        raise TimeoutError(f"{path} got no final reply")

    def get(self, path: str) -> Any:
        return self.send("GET", path).body

    def stream(self, path: str, cursor: str | None) -> Generator[Any, None, None]:
        """The events after `cursor`, through any number of broken connections."""
        while True:
            headers = {} if cursor is None else {"Last-Event-ID": cursor}
            with suppress(*CONNECTION_ERRORS), self.open("GET", path, headers=headers) as response:
                if response.status not in (200, 503):
                    raise Refused(path, response.status, response.read())
                for frame in frames(response):
                    yield json.loads(frame["data"])
                    cursor = frame["id"]
            self.ledger.count("streams resumed")
            time.sleep(0.05)


def frames(response: HTTPResponse) -> Iterator[dict[str, str]]:
    """Each whole frame that has data. One that is cut off is dropped, as a browser drops it."""
    frame: dict[str, str] = {}
    for line in response:
        if line == b"\n":
            if "data" in frame:
                yield frame
            frame = {}
        else:
            name, _, value = line.decode(errors="replace").partition(":")
            frame[name] = value.strip()
