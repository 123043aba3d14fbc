"""What freezing and thawing share: a host whose clock is set, and the mock server that it calls.

A frozen database holds times and an address, so both are fixed here. The host never sees today's
date, and so nothing in the database ever expires.
"""

import base64
import json
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

from crashes.client import Client, Refused, run_path
from crashes.faults import FaultInjector
from crashes.ledger import Ledger
from crashes.processes import Node, Postgres, eventually

FROZEN_AT = datetime.fromisoformat("2030-01-07T09:10:00+00:00")
# Below the ephemeral ports, and below those that other tests pick.
MOCK_ADDRESS = ("127.0.0.1", 29420)
CUSTOMER_EGRESS = ["--allow-customer-egress=127.0.0.1"]
MOCK_URL = "http://{}:{}".format(*MOCK_ADDRESS)
ADMIN_KEY = "the-admin-key-of-a-frozen-database"
MASTER_KEY = base64.b64encode(b"a master key that guards nothing").decode()
FILES = {"sqlite": "sqlite.sqlite3", "postgres": "postgres.sql"}


class Request(NamedTuple):
    path: str
    headers: dict[str, str]
    body: str


class MockServer(ThreadingHTTPServer):
    """It records each POST, and answers 200 unless its path is `refused` or `held`."""

    def __init__(self) -> None:
        super().__init__(MOCK_ADDRESS, Handler, bind_and_activate=False)
        self.requests: list[Request] = []
        self.refused = ""
        self.held: list[str] = []
        self.closed = threading.Event()
        if not eventually(self.gets_its_port):
            raise RuntimeError(f"another process listens on {MOCK_URL}")
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def gets_its_port(self) -> bool:
        with suppress(OSError):
            self.server_bind()
            return True
        return False

    def to(self, path: str, count: int = 1) -> list[Request]:
        """Waits for this many requests to the path, and returns all that have come."""

        def so_far() -> list[Request]:
            return [request for request in self.requests if request.path == path]

        if not eventually(lambda: len(so_far()) >= count):
            raise TimeoutError(f"{path} got {len(so_far())} of {count} requests")
        return so_far()

    def close(self) -> None:
        self.closed.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    server: MockServer

    def do_GET(self) -> None:
        self.answer(200, parse_qs(urlsplit(self.path).query)["hub.challenge"][0])

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        status = 503 if self.path == self.server.refused else 200
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(Request(self.path, headers, body))
        if self.path in self.server.held:
            self.server.closed.wait()
        elif self.path == "/token":
            token = {"access_token": "an-access-token", "refresh_token": "a-rotated-token"}
            self.answer(200, json.dumps(token | {"expires_in": 60}))
        else:
            self.answer(status, body)

    def answer(self, status: int, body: str) -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


@dataclass
class Environment:
    node: Node
    services: MockServer
    database: str
    postgres: Postgres | None

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        key: str = ADMIN_KEY,
        headers: Mapping[str, str] = {},
    ) -> Any:
        headers = {"Authorization": f"Bearer {key}", **headers}
        with Client([self.node], Ledger()).open(method, path, body, headers) as response:
            content = json.loads(response.read() or "null")
        if response.status >= 300:
            raise Refused(path, response.status, content)
        return content

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def log(self, run: str) -> Any:
        return self.get(run_path(run) + "/events/poll")["events"]

    def until(self, run: str, kind: str) -> Any:
        """Waits for the run's first event of this type, and returns its payload."""

        def payloads() -> list[Any]:
            return [event["payload"] for event in self.log(run) if event["type"] == kind]

        if not eventually(payloads):
            raise TimeoutError(f"there is no {kind} in {self.log(run)}")
        return payloads()[0]

    def resolve(self, run: str, step: str, value: object, key: str = ADMIN_KEY) -> None:
        self.call("POST", f"{run_path(run)}/interrupts/{step}", {"resumeValue": value}, key)

    def run_on_postgres(self, program: str, *flags: str) -> str:
        assert self.postgres
        command = [f"{self.postgres.programs}/{program}", *flags, self.database]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@contextmanager
def environment_for(
    binary: str, kind: str, directory: Path, now: datetime
) -> Iterator[Environment]:
    """An empty database of this kind, and a host on it that has not started."""
    with ExitStack() as stack:
        faults = stack.enter_context(closing(FaultInjector()))
        faults.set("clock", round(now.timestamp() - time.time()))
        database, postgres = str(directory / "throughline.db"), None
        if kind == "postgres":
            postgres = stack.enter_context(closing(Postgres(directory / "postgres.log", {})))
            postgres.create()
            postgres.start()
            database = postgres.url
        services = stack.enter_context(closing(MockServer()))
        keys = {"THROUGHLINE_API_KEY": ADMIN_KEY, "THROUGHLINE_MASTER_KEY": MASTER_KEY}
        node = Node(binary, database, directory / "host.log", {**keys, **faults.variables})
        settings = {"--retry-schedule": "1h,1h,1h,1h", "--public-url": "https://frozen.example"}
        for flag, value in settings.items():
            node.command[node.command.index(flag) + 1] = value
        node.command += CUSTOMER_EGRESS
        # So that a few large calls take all the slots.
        node.command += ["--memory", "16MiB"]
        yield Environment(stack.enter_context(closing(node)), services, database, postgres)
