"""What the stories share: a real host on a free loopback port, and a way to serve beside it."""

import argparse
import json
import os
import secrets
import shutil
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPResponse
from pathlib import Path
from socketserver import BaseServer
from typing import Any, Literal, TypeVar

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
PATIENCE_SECONDS = 60

Found = TypeVar("Found")
Server = TypeVar("Server", bound=BaseServer)


class Host:
    """A `throughline serve` that can be killed and started again on the same database.

    A request carries the admin's key unless it is given another.
    """

    def __init__(self, binary: str, directory: str, *flags: str) -> None:
        self.command = [binary, "serve", "--listen", "127.0.0.1:0", "--allow-egress", "127.0.0.1"]
        self.command += flags
        self.directory = directory
        self.key = secrets.token_urlsafe()
        self.start()

    def start(self, *further_flags: str) -> None:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("THROUGHLINE_")}
        self.process = subprocess.Popen(
            [*self.command, *further_flags],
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

    def restart(self, *further_flags: str) -> None:
        self.kill()
        self.start(*further_flags)

    def peak_mebibytes(self) -> float:
        """The most memory that this process has held. Outside Linux, what it holds now."""
        if sys.platform == "linux":
            status = Path(f"/proc/{self.process.pid}/status").read_text()
            kibibytes = status.partition("VmHWM:")[2].split()[0]
        else:
            ask = ["ps", "-o", "rss=", "-p", str(self.process.pid)]
            kibibytes = subprocess.check_output(ask, text=True)
        return int(kibibytes) / 1024

    def open(
        self, method: str, path: str, body: bytes | None = None, key: str | None = None
    ) -> HTTPResponse:
        headers = {"Authorization": f"Bearer {key or self.key}"}
        request = urllib.request.Request(self.url + path, body, headers, method=method)
        response: HTTPResponse = DIRECT.open(request, timeout=PATIENCE_SECONDS)
        return response

    def call(self, method: str, path: str, body: object = None, key: str | None = None) -> Any:
        content = None if body is None else json.dumps(body).encode()
        with self.open(method, path, content, key) as reply:
            return json.load(reply)

    def register(self, workflow_id: str, source: bytes) -> None:
        self.open("PUT", f"/api/workflows/{workflow_id}", source).close()

    def set_all(self, kind: Literal["secrets", "vars"], values: dict[str, str]) -> None:
        for name, value in values.items():
            self.open("PUT", f"/api/{kind}/{name}", json.dumps({"value": value}).encode()).close()

    def events(self, path: str, key: str | None = None) -> Iterator[Any]:
        with self.open("GET", path, key=key) as stream:
            yield from events_in(stream)


def events_in(stream: HTTPResponse) -> Iterator[Any]:
    """The data of each server-sent event, as it comes."""
    return (json.loads(line[5:]) for line in stream if line.startswith(b"data:"))


@contextmanager
def serving(server: Server) -> Iterator[Server]:
    """Answers the server's requests on another thread."""
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def wait_until(look: Callable[[], Found]) -> Found:
    """Looks until it finds something, for what the host announces on no stream."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError("gave up waiting for the host")
        time.sleep(0.02)
    return found


def binary_from_arguments(description: str | None) -> str:
    return str(parse_with_binary(argparse.ArgumentParser(description=description)).binary)


def parse_with_binary(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """The parser's own arguments, and the absolute path of the `binary`."""
    parser.add_argument("binary", nargs="?", default="throughline", help="default: from PATH")
    arguments = parser.parse_args()
    named: str = arguments.binary
    binary = shutil.which(named)
    if binary is None:
        parser.error(f"cannot find {named}; run `cargo build`, and pass target/debug/throughline")
    arguments.binary = os.path.abspath(binary)
    return arguments
