"""The unfinished work that a frozen database holds."""

import hmac
import json
from typing import Any
from urllib.parse import urlsplit

from crashes.client import run_path
from crashes.processes import eventually

from .stage import OUTSIDE_URL, Stage

SECRET = "a-secret-that-guards-nothing"
IDEMPOTENCY = {"Idempotency-Key": "the-key-of-a-frozen-request"}
# JSON that a careless migration would change.
AWKWARD = {"z": 2**70, "a": "NUL \0, tab \t and \U0001f600"}
FIRST_RUN = {"workflowId": "echo", "inputs": {"value": AWKWARD}, "tags": ["first"]}


def post(path: str, body: object, **keys: object) -> dict[str, object]:
    return {"type": "http", "url": OUTSIDE_URL + path, "json": body, **keys}


GATE = {"type": "approval"}
TRIGGERS: dict[str, dict[str, object]] = {
    "daily": {"type": "schedule", "cron": "0 10 * * *"},
    "refund": {"type": "event", "source": "shop", "types": "com.shop.refunded"},
    "hook": {
        "type": "webhook",
        "verify": {"scheme": "hmac", "secret": "KEY", "header": "x-mac"},
        "dedupe": "trigger.body",
    },
}
WORKFLOWS: dict[str, Any] = {
    "echo": {"inputs": {"value": "object"}, "steps": {"only": {"type": "noop"}}}
    | {"outputs": {"value": "{{ inputs.value }}"}},
    "vote": {"steps": {"gate": GATE | {"approvers": ["ann", "bob"], "quorum": 2}}},
    "naps": {
        "steps": {"nap": {"type": "sleep", "for": "1h", "for_each": [1, 2, 3], "concurrency": 3}}
    },
    "callback": {
        "steps": {
            "tell": post("/tell", "{{ callback_url('paid') }}"),
            "paid": {"type": "wait_for_event", "after": "tell"},
        }
    },
    "child": {"steps": {"gate": GATE}, "outputs": {"action": "{{ steps.gate.action }}"}},
    "parent": {"steps": {"call": {"type": "workflow", "workflow": "child"}}},
    "pay": {"steps": {"pay": post("/pay", {"key": "{{ secrets.KEY }}"}, timeout="1d")}},
    "undo": {
        "steps": {
            "book": post("/book", {"seat": 7}, compensate=post("/undo", "{{ steps.book.body }}")),
            "gate": GATE | {"after": "book"},
        }
    },
    # It is compressed and has a summary, its loop refers to its items, and some calls are deferred.
    "large": {
        "steps": {
            "list": {"type": "set", "values": {"items": "{{ [range(100) * 50] * 6 }}"}},
            "bulk": post("/bulk", "{{ range(100000) }}", timeout="1d", after="list", concurrency=6)
            | {"for_each": "steps.list.items", "collect": "result.body[-1] + item[-1] + index"},
        }
    },
    # Its records have sealed parts.
    "masked": {
        "steps": {
            "card": {"type": "set", "values": {"number": "{{ vars.CARD }}-42"}, "sensitive": True},
            "gate": GATE | {"after": "card"},
        },
        "outputs": {
            "shown": "{{ steps.card.number | length }}",
            "masked": "no. {{ steps.card.number }}",
        },
    },
    # It fails before its wait, and keeps a callback for its retry.
    "late": {
        "steps": {
            "tell": post("/tell", "{{ callback_url('paid') }}"),
            "gate": GATE | {"after": "tell"},
            "paid": {"type": "wait_for_event", "after": "gate"},
        }
    },
    "queue": {"concurrency": 1, "steps": {"gate": GATE}},
    "triggered": {
        "inputs": {"by": "string"},
        "triggers": {name: {**it, "inputs": {"by": name}} for name, it in TRIGGERS.items()},
        "steps": {"say": {"type": "set", "values": {"by": "{{ inputs.by }}"}}},
    },
}


def publish(stage: Stage, kind: str, name: str) -> str:
    event = {"source": "shop", "type": f"com.shop.{kind}", "data": AWKWARD, "idempotency_key": name}
    return str(stage.call("POST", "/api/events", event)["id"])


def call_hook(stage: Stage, delivery: str) -> Any:
    mac = hmac.digest(SECRET.encode(), json.dumps(delivery).encode(), "sha256").hex()
    return stage.call("POST", "/hooks/default/triggered/hook", delivery, headers={"x-mac": mac})


def leave_unfinished(stage: Stage) -> dict[str, Any]:
    """Returns what the clients were told."""
    rights: dict[str, dict[str, Any]] = {
        "ann": {"role": "approver"},
        "bob": {"scopes": ["approvals:respond"]},
        "acme": {"sources": ["shop"]},
        "gone": {"role": "admin"},
    }
    keys = {
        name: stage.call("POST", "/api/keys", {"name": name, **terms})
        for name, terms in rights.items()
    }
    stage.call("DELETE", f"/api/keys/{keys['gone']['id']}")
    stage.call("PUT", "/api/secrets/KEY", {"value": SECRET, "hosts": ["*"]})
    stage.call("PUT", "/api/vars/CARD", {"value": "4242-4242"})
    for name, workflow in WORKFLOWS.items():
        stage.call("PUT", f"/api/workflows/{name}", workflow)
    told: dict[str, Any] = {"keys": {name: made["key"] for name, made in keys.items()}}
    told |= pause_a_subscription(stage, told["keys"]["acme"])
    told |= start_runs(stage, told["keys"]["ann"])
    # Its run is now on an earlier revision.
    stage.call("PUT", "/api/workflows/vote", {"steps": {"later": {"type": "fail"}}})
    return told | {
        "logs": {run: stage.log(run) for run in told["runs"].values()},
        "history": stage.get("/eep/events?limit=1000")["events"],
        "cursor": (cursor := stage.get("/runs?limit=3")["nextCursor"]),
        "after_cursor": [run["runId"] for run in stage.get(f"/runs?cursor={cursor}")["runs"]],
    }


def pause_a_subscription(stage: Stage, key: str) -> dict[str, Any]:
    terms = {"source_did": "shop", "event_types": ["com.shop.paid"], "delivery_method": "webhook"}
    made = stage.call("POST", "/eep/subscribe", terms | {"delivery_url": OUTSIDE_URL + "/in"}, key)
    path = f"/eep/subscriptions/{made['subscription_id']}"

    def attempts() -> Any:
        return stage.call("GET", f"{path}/delivery-log", key=key)["attempts"]

    events = {"delivered": publish(stage, "paid", "delivered")}
    stage.outside.to("/in")
    stage.outside.refused = "/in"
    events["refused"] = publish(stage, "paid", "refused")
    if not eventually(lambda: len(attempts()) == 2):
        raise TimeoutError(f"the delivery log holds {attempts()}")
    stage.call("POST", f"{path}/pause", key=key)
    events |= {name: publish(stage, "paid", name) for name in ["backlog-1", "backlog-2"]}
    subscription = {"path": path, "secret": made["delivery_secret"], "attempts": attempts()}
    return {"subscription": subscription, "events": events}


def start_runs(stage: Stage, voter: str) -> dict[str, Any]:
    stage.outside.held = ["/pay", "/bulk"]
    runs = {"finished": stage.call("POST", "/runs", FIRST_RUN, headers=IDEMPOTENCY)["runId"]}
    stage.until(runs["finished"], "run.completed")
    runs["hooked"] = call_hook(stage, "first")["runId"]
    stage.until(runs["hooked"], "run.completed")
    for name, workflow, awaited in [
        ("vote", "vote", "node.suspended"),
        ("naps", "naps", "node.started"),
        ("paused", "naps", "node.started"),
        ("callback", "callback", "node.suspended"),
        ("parent", "parent", "node.dispatched"),
        ("failed", "child", "node.suspended"),
        ("retried", "child", "node.suspended"),
        ("pay", "pay", "node.started"),
        ("undo", "undo", "node.suspended"),
        ("ahead", "queue", "node.suspended"),
        ("queued", "queue", None),
        ("masked", "masked", "node.suspended"),
        ("late", "late", "node.suspended"),
        ("large", "large", "node.started"),
    ]:
        runs[name] = stage.call("POST", "/runs", {"workflowId": workflow})["runId"]
        if awaited:
            stage.until(runs[name], awaited)
    stage.outside.to("/bulk", 3)
    runs["child"] = stage.until(runs["parent"], "node.dispatched")["childRunId"]
    stage.until(runs["child"], "node.suspended")
    stage.resolve(runs["vote"], "gate", {"action": "accept"}, voter)
    stage.resolve(runs["failed"], "gate", {"action": "reject"})
    stage.resolve(runs["late"], "gate", {"action": "reject"})
    stage.until(runs["late"], "run.failed")
    stage.call("POST", urlsplit(json.loads(stage.outside.to("/tell", 2)[1].body)).path, {"paid": 7})
    limits = {"version": 1, "run": {"recursionLimit": 2}}
    tree = stage.call("POST", "/runs", {"workflowId": "parent", "configurable": limits})["runId"]
    runs |= {"tree": tree, "leaf": stage.until(tree, "node.dispatched")["childRunId"]}
    stage.until(runs["leaf"], "node.suspended")
    stage.resolve(runs["retried"], "gate", {"action": "reject"})
    stage.until(runs["retried"], "run.failed")
    runs["heir"] = stage.call("POST", f"/api{run_path(runs['retried'])}/retry")["runId"]
    if not eventually(lambda: stage.get(run_path(runs["heir"]))["status"] == "waiting-approval"):
        raise TimeoutError(f"the retry holds {stage.log(runs['heir'])}")
    stage.call("POST", run_path(runs["paused"]) + ":pause", {"drainPolicy": "immediate"})
    links = {open["runId"]: open["link"] for open in stage.get("/api/approvals")["approvals"]}
    return {
        "runs": runs,
        "link": urlsplit(links[runs["child"]]).path,
        "callback": urlsplit(json.loads(stage.outside.to("/tell")[0].body)).path,
        "payment_key": stage.outside.to("/pay")[0].headers["idempotency-key"],
    }
