"""The processes that get killed: a host's nodes, and a throwaway PostgreSQL."""

import base64
import os
import random
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

API_KEY = secrets.token_hex()
MASTER_KEY = base64.b64encode(secrets.token_bytes(32)).decode()
TIMEOUT_SECONDS = 60
# PostgreSQL does not run as root, so root runs it as this user.
NOBODY = 65534


def eventually(condition: Callable[[], object], seconds: float = TIMEOUT_SECONDS) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


class Node:
    """A `throughline serve`. It has a `port` only while it listens."""

    def __init__(self, binary: str, database: str, log: Path, variables: Mapping[str, str]) -> None:
        self.command = [binary, "serve", "--db", database, "--listen", "127.0.0.1:0"]
        self.command += ["--allow-egress", "127.0.0.1", "--history-quota", "1000000"]
        self.command += ["--retry-schedule", "100ms,200ms,400ms,1s,2s,4s"]
        # Events name it, so it must not follow the port.
        self.command += ["--public-url", "https://crashes.example"]
        keys = {"THROUGHLINE_API_KEY": API_KEY, "THROUGHLINE_MASTER_KEY": MASTER_KEY}
        self.variables = {**keys, **variables}
        self.log = log
        self.port: int | None = None
        self.process: subprocess.Popen[bytes] | None = None

    def spawn(self) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, env=self.variables, stdout=subprocess.PIPE, stderr=log
            )
        return self.process

    def start(self) -> None:
        first_line = next(self.spawn().stdout or iter([]), None)
        if first_line is None:
            self.close()
            raise RuntimeError(f"the host did not start: {self.log.read_text()[-500:]}")
        self.port = int(first_line.rpartition(b":")[2])

    def kill(self) -> None:
        if self.close() != -signal.SIGKILL:
            raise RuntimeError(f"the host had ended by itself: {self.log.read_text()[-500:]}")

    def close(self) -> int | None:
        self.port = None
        if self.process is None:
            return None
        process, self.process = self.process, None
        process.kill()
        process.communicate()
        return process.returncode


class Postgres:
    def __init__(self, log: Path, variables: Mapping[str, str]) -> None:
        self.programs = postgres_programs()
        self.home = database_directory()
        self.popen_options: dict[str, Any] = {"cwd": self.home, "env": {"LC_ALL": "C", **variables}}
        if os.geteuid() == 0:
            self.popen_options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        self.log = log
        self.port = free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        self.process: subprocess.Popen[Any] | None = None

    def create(self) -> None:
        flags = ["--username=postgres", "--encoding=UTF8", "--auth=trust", "--no-sync"]
        initdb = [f"{self.programs}/initdb", *flags, "."]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **self.popen_options)

    def start(self) -> None:
        if not eventually(self.try_start):
            raise RuntimeError(f"PostgreSQL did not start: {self.log.read_text()[-500:]}")

    def try_start(self) -> bool:
        # It refuses to start until the last of its killed processes has gone.
        if self.process is None or self.process.poll() is not None:
            settings = ["--listen_addresses=127.0.0.1", f"--port={self.port}"]
            # The host must ask for its syncs, or a kill would lose its commits.
            settings += ["--unix_socket_directories=", "--synchronous_commit=off"]
            with self.log.open("ab") as log:
                command = [f"{self.programs}/postgres", "-D", ".", *settings]
                self.process = subprocess.Popen(command, stderr=log, **self.popen_options)
        with suppress(FileNotFoundError):
            lines = (self.home / "postmaster.pid").read_text().split()
            return lines[:1] == [str(self.process.pid)] and lines[-1] == "ready"
        return False

    def kill(self) -> None:
        """Kills the server and all its children, so that none writes out what it holds."""
        if self.process is None or self.process.poll() is not None:
            return
        # Stopped, it forks no more children and reaps none.
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        for child in children_of(self.process.pid):
            os.kill(child, signal.SIGKILL)
        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        # Unlike a kill, this frees its shared memory.
        if self.process is not None:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()
        shutil.rmtree(self.home)


@dataclass
class Deployment:
    nodes: list[Node]
    postgres: Postgres | None


@contextmanager
def on_sqlite(
    binary: str, directory: Path, variables: Mapping[str, str] = {}
) -> Iterator[Deployment]:
    database = str(directory / "throughline.db")
    with closing(Node(binary, database, directory / "host.log", variables)) as node:
        node.start()
        yield Deployment([node], None)


@contextmanager
def on_postgres(
    binary: str, directory: Path, variables: Mapping[str, str] = {}, count: int = 3
) -> Iterator[Deployment]:
    """The `variables` are for the process that has the disk, which is the database."""
    with ExitStack() as stack:
        postgres = stack.enter_context(closing(Postgres(directory / "postgres.log", variables)))
        postgres.create()
        postgres.start()
        nodes = [Node(binary, postgres.url, directory / f"node-{n}.log", {}) for n in range(count)]
        for node in nodes:
            stack.enter_context(closing(node)).start()
        yield Deployment(nodes, postgres)


def database_directory() -> Path:
    """A new one that PostgreSQL's user owns."""
    directory = Path(tempfile.mkdtemp(prefix="throughline-crashes-"))
    if os.geteuid() == 0:
        os.chown(directory, NOBODY, NOBODY)
    return directory


def postgres_programs() -> Path:
    """Debian keeps the server's programs off the PATH."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = installed[-1] if installed else shutil.which("initdb")
    if initdb is None:
        raise RuntimeError("this needs PostgreSQL; on Debian, apt-get install postgresql")
    return Path(initdb).resolve().parent


def free_port() -> int:
    """One below the ephemeral ports, so that no connection takes it while its server restarts."""
    for port in random.sample(range(30_000, 32_768), 100):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise RuntimeError("no port is free")


def children_of(parent: int) -> Iterator[int]:
    for process in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError):
            after_name = Path("/proc", process, "stat").read_bytes().rpartition(b")")[2]
            if after_name.split()[1:2] == [b"%d" % parent]:
                yield int(process)
