"""Today's binary opens each frozen database, and finishes the work that was left in it."""

import json
from datetime import datetime, timezone

import pytest
from crashes.client import Refused, run_path
from crashes.processes import eventually
from frozen.freezing import DATABASES, freeze, thawed
from frozen.stage import FILES
from frozen.work import AWKWARD, FIRST_RUN, IDEMPOTENCY, SECRET, call_hook, publish
from standardwebhooks import Webhook

ACCEPT = {"action": "accept"}


@pytest.mark.parametrize("frozen", sorted(DATABASES.iterdir()), ids=lambda path: path.name)
def test_the_work_in_a_frozen_database_is_finished(binary, frozen, tmp_path):
    told = json.loads((frozen / "told.json").read_text())
    with thawed(binary, frozen, tmp_path) as stage:
        check_the_past(stage, told)
        check_keys_and_receipts(stage, told)
        finish_the_runs(stage, told)
        if not frozen.name.endswith("-1"):
            finish_the_runs_of_later_formats(stage, told["runs"])
        fire_the_triggers(stage, told)
        resume_the_subscription(stage, told)
        check_the_past(stage, told)


@pytest.mark.parametrize("kind", FILES)
def test_todays_schema_has_a_frozen_database(binary, kind, tmp_path):
    name = freeze(binary, kind, tmp_path).name
    assert (DATABASES / name).exists(), "run scripts/freeze"


def assert_begins(found, expected):
    """As text, so that the order of keys counts."""
    assert json.dumps(found[: len(expected)], indent=1) == json.dumps(expected, indent=1)


def check_the_past(stage, told):
    for run, log in told["logs"].items():
        assert_begins(stage.log(run), log)
    history = told["history"]
    assert_begins(stage.get("/eep/events?limit=1000")["events"], history)
    assert_begins(stage.get(f"/eep/events?since={history[4]['id']}")["events"], history[5:100])
    page = stage.get(f"/runs?cursor={told['cursor']}")
    assert [run["runId"] for run in page["runs"]] == told["after_cursor"]


def check_keys_and_receipts(stage, told):
    for name, status in ("gone", 401), ("acme", 403):
        with pytest.raises(Refused) as refusal:
            stage.call("GET", "/runs", key=told["keys"][name])
        assert refusal.value.status == status
    rights = {key["name"]: (key["role"], key["scopes"]) for key in stage.get("/api/keys")["keys"]}
    assert rights["gone"][0] == "admin" and "admin" in rights["gone"][1]
    assert rights["acme"] == (None, ["read:events", "read:subscriptions", "write:subscriptions"])
    again = stage.call("POST", "/runs", FIRST_RUN, headers=IDEMPOTENCY)
    assert again["runId"] == told["runs"]["finished"]
    assert publish(stage, "paid", "delivered") == told["events"]["delivered"]


def finish_the_runs(stage, told):
    runs = told["runs"]

    def outputs(name):
        return stage.until(runs[name], "run.completed")["outputs"]

    assert outputs("finished") == {"value": AWKWARD}
    assert len(outputs("naps")["results"]) == 3

    assert outputs("pay")["body"] == {"key": "[REDACTED]"}
    [payment] = stage.outside.to("/pay")
    assert payment.headers["idempotency-key"] == told["payment_key"]
    assert json.loads(payment.body) == {"key": SECRET}

    stage.resolve(runs["vote"], "gate", ACCEPT, told["keys"]["bob"])
    assert outputs("vote")["action"] == "accept"

    stage.call("POST", told["callback"], {"paid": 120})
    assert outputs("callback")["payload"] == {"paid": 120}

    stage.call("POST", told["link"], {"resumeValue": ACCEPT})
    assert outputs("parent")["outputs"] == ACCEPT

    stage.resolve(runs["undo"], "gate", {"action": "reject"})
    stage.until(runs["undo"], "run.failed")
    assert [json.loads(request.body) for request in stage.outside.to("/undo")] == [{"seat": 7}]

    statuses = [stage.get(run_path(runs[name]))["status"] for name in ["paused", "queued"]]
    assert statuses == ["paused", "pending"]
    stage.call("POST", run_path(runs["paused"]) + ":resume", {})
    assert len(outputs("paused")["results"]) == 3

    runs["retry"] = stage.call("POST", f"/api{run_path(runs['failed'])}/retry")["runId"]
    # No run had an inheritance when the first format was frozen.
    for name in ["ahead", "queued", "retry", *(["heir"] if "heir" in runs else [])]:
        status = run_path(runs[name])
        assert eventually(lambda path=status: stage.get(path)["status"] == "waiting-approval")
        stage.resolve(runs[name], "gate", ACCEPT)
        assert outputs(name)["action"] == "accept"

    bulk = ["/bulk"] * 6 if "large" in runs else []
    if bulk:
        assert outputs("large")["results"] == [99999 + 99 + index for index in range(6)]
    assert sorted(request.path for request in stage.outside.requests) == [*bulk, "/pay", "/undo"]


def finish_the_runs_of_later_formats(stage, runs):
    assert stage.get("/api/secrets")["secrets"][0]["hosts"] == ["*"]
    assert stage.get("/api/vars")["vars"][0]["value"] == "4242-4242"
    retry = stage.call("POST", f"/api{run_path(runs['late'])}/retry")["runId"]
    assert eventually(lambda: stage.get(run_path(retry))["status"] == "waiting-approval")
    for run in runs["masked"], runs["leaf"], retry:
        stage.resolve(run, "gate", ACCEPT)
    ended = [runs["masked"], runs["tree"], retry]
    masked, tree, late = (stage.until(run, "run.completed")["outputs"] for run in ended)
    assert masked == {"shown": 12, "masked": "no. [REDACTED]"}
    assert (tree["outputs"], late["payload"]) == (ACCEPT, {"paid": 7})


def fire_the_triggers(stage, told):
    assert call_hook(stage, "first") == {"runId": told["runs"]["hooked"], "duplicate": True}
    call_hook(stage, "second")
    publish(stage, "refunded", "refunded")

    def runs():
        return stage.get("/runs?workflowId=triggered")["runs"]

    assert eventually(lambda: len(runs()) >= 4)
    causes = [stage.until(run["runId"], "run.completed")["outputs"]["by"] for run in runs()]
    assert sorted(causes) == ["daily", "hook", "hook", "refund"]


def resume_the_subscription(stage, told):
    subscription, key = told["subscription"], told["keys"]["acme"]
    assert stage.call("GET", subscription["path"], key=key)["status"] == "paused"
    assert stage.call("POST", subscription["path"] + "/resume", key=key)["gaps"] == []

    def attempts():
        return stage.call("GET", subscription["path"] + "/delivery-log", key=key)["attempts"]

    assert eventually(lambda: len(attempts()) >= 5)
    assert_begins(attempts(), subscription["attempts"])
    events = told["events"]
    owed = [(events["refused"], 2), (events["backlog-1"], 1), (events["backlog-2"], 1)]
    assert sorted((made["event_id"], made["attempt"]) for made in attempts()[2:]) == owed

    deliveries = stage.outside.to("/in", 3)
    delivered = sorted(json.loads(request.body)["id"] for request in deliveries)
    assert delivered == [event for event, _ in owed]
    for _, headers, body in deliveries:
        assert json.loads(body)["data"] == AWKWARD
        sent_at = datetime.fromtimestamp(int(headers["webhook-timestamp"]), timezone.utc)
        signature = Webhook(subscription["secret"]).sign(headers["webhook-id"], sent_at, body)
        assert signature in headers["webhook-signature"].split()
