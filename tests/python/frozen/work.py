"""The unfinished work that a frozen database holds."""

import hmac
import json
from typing import Any
from urllib.parse import urlsplit

from crashes.client import run_path
from crashes.processes import eventually

from .environment import MOCK_URL, Environment

SECRET = "a-secret-that-guards-nothing"
IDEMPOTENCY = {"Idempotency-Key": "the-key-of-a-frozen-request"}
# JSON that a careless migration would change.
AWKWARD = {"z": 2**70, "a": "NUL \0, tab \t and \U0001f600"}
FIRST_RUN = {"workflowId": "echo", "inputs": {"value": AWKWARD}, "tags": ["first"]}
CLOUD_EVENT = {
    "specversion": "1.0",
    "id": "1",
    "source": "/till/7",
    "type": "user.signUp",
    "time": "2029-12-31T23:59:59+01:00",
    "region": "eu",
    "data": AWKWARD,
}


def post(path: str, body: object, **keys: object) -> dict[str, object]:
    return {"type": "http", "url": MOCK_URL + path, "json": body, **keys}


GATE = {"type": "approval"}
OAUTH2 = {
    "token_url": MOCK_URL + "/token",
    "client_id": "app",
    "refresh_token": "{{ secrets.KEY }}",
}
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
    "awaiting": {
        "steps": {
            "sent": {"type": "wait_for_event", "source": "shop", "event": "com.shop.sent"}
            | {"correlation": AWKWARD}
        }
    },
    # It has a file, a refresh token that was rotated, and a place in a rate limit.
    "filed": {
        "steps": {
            "get": post("/file", AWKWARD, response="file", auth={"oauth2": OAUTH2})
            | {"rate_limit": {"key": "files", "rate": "1/1d"}},
            "gate": GATE | {"after": "get"},
            "put": {"type": "http", "after": "gate", "url": MOCK_URL + "/file"}
            | {"body": "{{ steps.get.body }}", "auth": {"oauth2": OAUTH2}},
        }
    },
    "queue": {"concurrency": 1, "steps": {"gate": GATE}},
    "triggered": {
        "inputs": {"by": "string"},
        "triggers": {name: {**it, "inputs": {"by": name}} for name, it in TRIGGERS.items()},
        "steps": {"say": {"type": "set", "values": {"by": "{{ inputs.by }}"}}},
    },
}


def publish(env: Environment, kind: str, name: str) -> str:
    event = {"source": "shop", "type": f"com.shop.{kind}", "data": AWKWARD, "idempotency_key": name}
    return str(env.call("POST", "/api/events", event)["id"])


def call_hook(env: Environment, delivery: str) -> Any:
    mac = hmac.digest(SECRET.encode(), json.dumps(delivery).encode(), "sha256").hex()
    return env.call("POST", "/hooks/default/triggered/hook", delivery, headers={"x-mac": mac})


def leave_unfinished(env: Environment) -> dict[str, Any]:
    """Starts work of every kind, and returns the replies that the clients got."""
    rights: dict[str, dict[str, Any]] = {
        "ann": {"role": "approver"},
        "bob": {"scopes": ["approvals:respond"]},
        "acme": {"sources": ["shop"]},
        "gone": {"role": "admin"},
    }
    keys = {
        name: env.call("POST", "/api/keys", {"name": name, **fields})
        for name, fields in rights.items()
    }
    env.call("DELETE", f"/api/keys/{keys['gone']['id']}")
    env.call("PUT", "/api/secrets/KEY", {"value": SECRET, "hosts": ["*"]})
    env.call("PUT", "/api/vars/CARD", {"value": "4242-4242"})
    for name, workflow in WORKFLOWS.items():
        env.call("PUT", f"/api/workflows/{name}", workflow)
    recorded: dict[str, Any] = {"keys": {name: made["key"] for name, made in keys.items()}}
    recorded["skipped"] = skip_an_event(env)
    recorded |= pause_a_subscription(env, recorded["keys"]["acme"])
    own = {"source": "shop", "types": ["com.shop.own"], "url": MOCK_URL + "/own"}
    recorded["entitys"] = env.call("POST", "/api/subscriptions", own | {"owner": "entity/shop"})
    recorded |= subscribe_as_from_svix(env)
    recorded |= start_runs(env, recorded["keys"]["ann"])
    # Its run is now on an earlier revision.
    env.call("PUT", "/api/workflows/vote", {"steps": {"later": {"type": "fail"}}})
    return recorded | {
        "logs": {run: env.log(run) for run in recorded["runs"].values()},
        "history": env.get("/eep/events?limit=1000")["events"],
        "cursor": (cursor := env.get("/runs?limit=3")["nextCursor"]),
        "after_cursor": [run["runId"] for run in env.get(f"/runs?cursor={cursor}")["runs"]],
    }


def pause_a_subscription(env: Environment, key: str) -> dict[str, Any]:
    fields = {"source_did": "shop", "event_types": ["com.shop.paid"], "delivery_method": "webhook"}
    made = env.call("POST", "/eep/subscribe", fields | {"delivery_url": MOCK_URL + "/in"}, key)
    path = f"/eep/subscriptions/{made['subscription_id']}"

    def attempts() -> Any:
        return env.call("GET", f"{path}/delivery-log", key=key)["attempts"]

    events = {"delivered": publish(env, "paid", "delivered")}
    env.services.to("/in")
    env.services.refused = "/in"
    events["refused"] = publish(env, "paid", "refused")
    if not eventually(lambda: len(attempts()) == 2):
        raise TimeoutError(f"the delivery log holds {attempts()}")
    env.call("POST", f"{path}/pause", key=key)
    events |= {name: publish(env, "paid", name) for name in ["backlog-1", "backlog-2"]}
    subscription = {"path": path, "secret": made["delivery_secret"], "attempts": attempts()}
    return {"subscription": subscription, "events": events}


def subscribe_as_from_svix(env: Environment) -> dict[str, Any]:
    """Two paused subscriptions with headers, each of which is owed a CloudEvent."""
    made = {}
    for form in "raw", "cloudevents":
        fields = {"source": "moved", "types": ["*"], "url": f"{MOCK_URL}/{form}", "format": form}
        made[form] = env.call(
            "POST", "/api/subscriptions", fields | {"headers": {"X-Token": SECRET}}
        )
        env.call("POST", f"/api/subscriptions/{made[form]['id']}/pause")
    env.call("POST", "/api/events?source=moved", CLOUD_EVENT)
    return {"formats": made}


def skip_an_event(env: Environment) -> dict[str, Any]:
    fields = {"source": "shop", "types": ["com.shop.skipped"], "url": MOCK_URL + "/skipped"}
    path = f"/api/subscriptions/{env.call('POST', '/api/subscriptions', fields)['id']}"
    env.call("POST", f"{path}/pause")
    event = publish(env, "skipped", "skipped")
    env.call("POST", f"{path}/resume", {"backlog": "skip"})
    return {"path": path, "event": event}


def start_runs(env: Environment, voter: str) -> dict[str, Any]:
    env.services.held = ["/pay", "/bulk"]
    runs = {"finished": env.call("POST", "/runs", FIRST_RUN, headers=IDEMPOTENCY)["runId"]}
    env.until(runs["finished"], "run.completed")
    runs["hooked"] = call_hook(env, "first")["runId"]
    env.until(runs["hooked"], "run.completed")
    call_hook(env, "first")  # The trigger counts this duplicate.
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
        ("awaiting", "awaiting", "node.suspended"),
        ("filed", "filed", "node.suspended"),
        ("late", "late", "node.suspended"),
        ("large", "large", "node.started"),
    ]:
        runs[name] = env.call("POST", "/runs", {"workflowId": workflow})["runId"]
        if awaited:
            env.until(runs[name], awaited)
    env.services.to("/bulk", 3)
    runs["child"] = env.until(runs["parent"], "node.dispatched")["childRunId"]
    env.until(runs["child"], "node.suspended")
    env.resolve(runs["vote"], "gate", {"action": "accept"}, voter)
    env.resolve(runs["failed"], "gate", {"action": "reject"})
    env.resolve(runs["late"], "gate", {"action": "reject"})
    env.until(runs["late"], "run.failed")
    env.call("POST", urlsplit(json.loads(env.services.to("/tell", 2)[1].body)).path, {"paid": 7})
    limits = {"version": 1, "run": {"recursionLimit": 2}}
    tree = env.call("POST", "/runs", {"workflowId": "parent", "configurable": limits})["runId"]
    runs |= {"tree": tree, "leaf": env.until(tree, "node.dispatched")["childRunId"]}
    env.until(runs["leaf"], "node.suspended")
    env.resolve(runs["retried"], "gate", {"action": "reject"})
    env.until(runs["retried"], "run.failed")
    runs["heir"] = env.call("POST", f"/api{run_path(runs['retried'])}/retry")["runId"]
    if not eventually(lambda: env.get(run_path(runs["heir"]))["status"] == "waiting-approval"):
        raise TimeoutError(f"the retry holds {env.log(runs['heir'])}")
    env.call("POST", run_path(runs["paused"]) + ":pause", {"drainPolicy": "immediate"})
    links = {open["runId"]: open["link"] for open in env.get("/api/approvals")["approvals"]}
    return {
        "runs": runs,
        "link": urlsplit(links[runs["child"]]).path,
        "callback": urlsplit(json.loads(env.services.to("/tell")[0].body)).path,
        "payment_key": env.services.to("/pay")[0].headers["idempotency-key"],
    }
