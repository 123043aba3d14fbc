"""A host on either database, and a way to post to its webhook triggers as a sender does."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests
from crashes.processes import MASTER_KEY, Postgres
from host import Host

DATABASES = ["sqlite", "postgres"]
PUBLIC_URL = "https://flows.example/in"
SECRET = "whsec_8f742231b10e8888abcd99yyyzzz85a5"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
JSON = {"Content-Type": "application/json"}

NUMBERS = count()
SESSION = requests.Session()
SESSION.trust_env = False


@contextmanager
def host_on(database: str, binary: str, directory: Path) -> Iterator[Host]:
    flags = ["--public-url", PUBLIC_URL, "--guess-limit", "10000"]
    with ExitStack() as stack:
        if database == "postgres":
            postgres = stack.enter_context(closing(Postgres(directory / "postgres.log", {})))
            postgres.create()
            postgres.start()
            flags += ["--db", postgres.url]
            # A `Host` passes on none of its own variables.
            script = directory / "throughline"
            script.write_text(f'#!/bin/sh\nTHROUGHLINE_MASTER_KEY={MASTER_KEY} exec {binary} "$@"')
            script.chmod(0o700)
            binary = str(script)
        host = Host(binary, str(directory), *flags)
        stack.callback(host.kill)
        host.set_all("secrets", {"HOOK": SECRET})
        yield host


def first_event(host: Host, run_id: str, kind: str) -> Any:
    """Waits for the run's first event of this type, and gives its payload."""
    events = host.events(f"/runs/{quote(run_id, safe='')}/events?streamMode=debug")
    return next(event["payload"] for event in events if event["type"] == kind)


@dataclass
class Hook:
    """A new workflow whose trigger gives its run what `reads` gives."""

    host: Host
    workflow: str

    @classmethod
    def of(
        cls, host: Host, scheme: str | None = None, reads: str = "trigger.body", **keys: object
    ) -> "Hook":
        verify = {"scheme": scheme, "secret": "HOOK"} if scheme else "none"
        inputs = {"got": [f"{{{{ {reads} }}}}"]}
        source = {
            "inputs": {"got": "array"},
            "triggers": {"in": {"type": "webhook", "verify": verify, "inputs": inputs, **keys}},
            "steps": {"only": {"type": "noop"}},
        }
        hook = cls(host, f"hook{next(NUMBERS)}")
        host.register(hook.workflow, json.dumps(source).encode())
        return hook

    @property
    def path(self) -> str:
        return f"/hooks/default/{self.workflow}/in"

    def send(
        self, data: Any, headers: Any, query: str = "", method: str = "POST", **more: Any
    ) -> requests.Response:
        content = data.encode() if isinstance(data, str) else data
        url = self.host.url + self.path + query
        return SESSION.request(method, url, data=content, headers=headers, **more)

    def got(self, reply: requests.Response) -> Any:
        assert reply.status_code == 202, reply.text
        return first_event(self.host, reply.json()["runId"], "run.started")["inputs"]["got"][0]

    def runs(self) -> int:
        return len(self.host.call("GET", f"/runs?workflowId={self.workflow}")["runs"])

    def counts(self) -> dict[str, int]:
        [trigger] = self.host.call("GET", f"/api/workflows/{self.workflow}/triggers")["triggers"]
        return {counted["reason"]: counted["count"] for counted in trigger["counts"]}


@dataclass
class Callback:
    """A new run that waits for a callback, and whose output `got` is what `reads` gives."""

    host: Host
    run_id: str
    url: str

    @classmethod
    def of(cls, host: Host, reads: str = "steps.paid.payload") -> "Callback":
        shown = {"url": "{{ callback_url('paid') | reveal }}"}
        source = {
            "steps": {
                "tell": {"type": "set", "values": shown},
                "paid": {"type": "wait_for_event", "after": "tell"},
            },
            "outputs": {"got": f"{{{{ {reads} }}}}"},
        }
        workflow = f"wait{next(NUMBERS)}"
        host.register(workflow, json.dumps(source).encode())
        run_id = host.call("POST", "/runs", {"workflowId": workflow})["runId"]
        url = first_event(host, run_id, "node.completed")["outputs"]["url"]
        return cls(host, run_id, url.replace(PUBLIC_URL, host.url))

    def send(self, data: Any, headers: Any, **more: Any) -> requests.Response:
        content = data.encode() if isinstance(data, str) else data
        return SESSION.post(self.url, data=content, headers=headers, **more)

    def got(self, reply: requests.Response) -> Any:
        assert reply.status_code == 200, reply.text
        return first_event(self.host, self.run_id, "run.completed")["outputs"]["got"]
