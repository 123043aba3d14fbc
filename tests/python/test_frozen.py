"""Today's binary opens each frozen database, and finishes the work that was left in it."""

import json
from datetime import datetime, timezone
from urllib.parse import urlsplit

import pytest
import requests
from crashes.client import Refused, run_path
from crashes.processes import eventually
from frozen.environment import CUSTOMER_EGRESS, FILES
from frozen.freezing import DATABASES, freeze, thawed
from frozen.work import AWKWARD, CLOUD_EVENT, FIRST_RUN, IDEMPOTENCY, SECRET, call_hook, publish
from standardwebhooks import Webhook

ACCEPT = {"action": "accept"}


@pytest.mark.parametrize("frozen", sorted(DATABASES.iterdir()), ids=lambda path: path.name)
def test_the_work_in_a_frozen_database_is_finished(binary, frozen, tmp_path):
    recorded = json.loads((frozen / "told.json").read_text())
    with thawed(binary, frozen, tmp_path) as env:
        check_recorded_history(env, recorded)
        check_keys_and_idempotency_records(env, recorded)
        finish_the_runs(env, recorded)
        if not frozen.name.endswith("-1"):
            finish_the_runs_of_later_formats(env, recorded["runs"])
        fire_the_triggers(env, recorded)
        resume_the_subscription(env, recorded)
        if "skipped" in recorded:
            recover_the_skipped_event(env, **recorded["skipped"])
        resume_the_other_formats(env, recorded)
        check_recorded_history(env, recorded)
        check_what_customers_own_and_set(env, recorded)


@pytest.mark.parametrize("kind", FILES)
def test_todays_schema_has_a_frozen_database(binary, kind, tmp_path):
    name = freeze(binary, kind, tmp_path).name
    assert (DATABASES / name).exists(), "run scripts/freeze"


def assert_begins(found, expected):
    """As text, so that the order of keys counts."""
    assert json.dumps(found[: len(expected)], indent=1) == json.dumps(expected, indent=1)


def check_recorded_history(env, recorded):
    for run, log in recorded["logs"].items():
        assert_begins(env.log(run), log)
    history = recorded["history"]
    assert_begins(env.get("/eep/events?limit=1000")["events"], history)
    assert_begins(env.get(f"/eep/events?since={history[4]['id']}")["events"], history[5:100])
    page = env.get(f"/runs?cursor={recorded['cursor']}")
    assert [run["runId"] for run in page["runs"]] == recorded["after_cursor"]


def check_keys_and_idempotency_records(env, recorded):
    for name, status in ("gone", 401), ("acme", 403):
        with pytest.raises(Refused) as refusal:
            env.call("GET", "/runs", key=recorded["keys"][name])
        assert refusal.value.status == status
    rights = {key["name"]: (key["role"], key["scopes"]) for key in env.get("/api/keys")["keys"]}
    assert rights["gone"][0] == "admin" and "admin" in rights["gone"][1]
    assert rights["acme"] == (None, ["read:events", "read:subscriptions", "write:subscriptions"])
    again = env.call("POST", "/runs", FIRST_RUN, headers=IDEMPOTENCY)
    assert again["runId"] == recorded["runs"]["finished"]
    assert publish(env, "paid", "delivered") == recorded["events"]["delivered"]


def finish_the_runs(env, recorded):
    runs = recorded["runs"]

    def outputs(name):
        return env.until(runs[name], "run.completed")["outputs"]

    assert outputs("finished") == {"value": AWKWARD}
    assert len(outputs("naps")["results"]) == 3

    assert outputs("pay")["body"] == {"key": "[REDACTED]"}
    [payment] = env.services.to("/pay")
    assert payment.headers["idempotency-key"] == recorded["payment_key"]
    assert json.loads(payment.body) == {"key": SECRET}

    env.resolve(runs["vote"], "gate", ACCEPT, recorded["keys"]["bob"])
    assert outputs("vote")["action"] == "accept"

    env.call("POST", recorded["callback"], {"paid": 120})
    assert outputs("callback")["payload"] == {"paid": 120}

    env.call("POST", recorded["link"], {"resumeValue": ACCEPT})
    assert outputs("parent")["outputs"] == ACCEPT

    env.resolve(runs["undo"], "gate", {"action": "reject"})
    env.until(runs["undo"], "run.failed")
    assert [json.loads(request.body) for request in env.services.to("/undo")] == [{"seat": 7}]

    statuses = [env.get(run_path(runs[name]))["status"] for name in ["paused", "queued"]]
    assert statuses == ["paused", "pending"]
    env.call("POST", run_path(runs["paused"]) + ":resume", {})
    assert len(outputs("paused")["results"]) == 3

    runs["retry"] = env.call("POST", f"/api{run_path(runs['failed'])}/retry")["runId"]
    # No run had an inheritance when the first format was frozen.
    for name in ["ahead", "queued", "retry", *(["heir"] if "heir" in runs else [])]:
        status = run_path(runs[name])
        assert eventually(lambda path=status: env.get(path)["status"] == "waiting-approval")
        env.resolve(runs[name], "gate", ACCEPT)
        assert outputs(name)["action"] == "accept"

    bulk = ["/bulk"] * 6 if "large" in runs else []
    if bulk:
        assert outputs("large")["results"] == [99999 + 99 + index for index in range(6)]
    assert sorted(request.path for request in env.services.requests) == [*bulk, "/pay", "/undo"]


def finish_the_runs_of_later_formats(env, runs):
    assert env.get("/api/secrets")["secrets"][0]["hosts"] == ["*"]
    assert env.get("/api/vars")["vars"][0]["value"] == "4242-4242"
    retry = env.call("POST", f"/api{run_path(runs['late'])}/retry")["runId"]
    assert eventually(lambda: env.get(run_path(retry))["status"] == "waiting-approval")
    for run in runs["masked"], runs["leaf"], retry:
        env.resolve(run, "gate", ACCEPT)
    ended = [runs["masked"], runs["tree"], retry]
    masked, tree, late = (env.until(run, "run.completed")["outputs"] for run in ended)
    assert masked == {"shown": 12, "masked": "no. [REDACTED]"}
    assert (tree["outputs"], late["payload"]) == (ACCEPT, {"paid": 7})
    publish(env, "sent", "sent")
    assert env.until(runs["awaiting"], "run.completed")["outputs"]["payload"] == AWKWARD
    env.resolve(runs["filed"], "gate", ACCEPT)
    assert json.loads(env.services.to("/file")[0].body) == AWKWARD
    assert "refresh_token=a-rotated-token" in env.services.to("/token")[0].body
    second = env.call("POST", "/runs", {"workflowId": "filed"})["runId"]
    assert env.until(second, "node.retried")["lastError"]["details"]["reason"] == "rate-limit"


def fire_the_triggers(env, recorded):
    assert call_hook(env, "first") == {"runId": recorded["runs"]["hooked"], "duplicate": True}
    call_hook(env, "second")
    publish(env, "refunded", "refunded")

    def runs():
        return env.get("/runs?workflowId=triggered")["runs"]

    assert eventually(lambda: len(runs()) >= 4)
    causes = [env.until(run["runId"], "run.completed")["outputs"]["by"] for run in runs()]
    assert sorted(causes) == ["daily", "hook", "hook", "refund"]


def resume_the_subscription(env, recorded):
    subscription, key = recorded["subscription"], recorded["keys"]["acme"]
    assert env.call("GET", subscription["path"], key=key)["status"] == "paused"
    assert env.call("POST", subscription["path"] + "/resume", key=key)["gaps"] == []

    def attempts():
        return env.call("GET", subscription["path"] + "/delivery-log", key=key)["attempts"]

    assert eventually(lambda: len(attempts()) >= 5)
    assert_begins(attempts(), subscription["attempts"])
    events = recorded["events"]
    owed = [(events["refused"], 2), (events["backlog-1"], 1), (events["backlog-2"], 1)]
    assert sorted((made["event_id"], made["attempt"]) for made in attempts()[2:]) == owed

    deliveries = env.services.to("/in", 3)
    delivered = sorted(json.loads(request.body)["id"] for request in deliveries)
    assert delivered == [event for event, _ in owed]
    for _, headers, body in deliveries:
        assert json.loads(body)["data"] == AWKWARD
        sent_at = datetime.fromtimestamp(int(headers["webhook-timestamp"]), timezone.utc)
        signature = Webhook(subscription["secret"]).sign(headers["webhook-id"], sent_at, body)
        assert signature in headers["webhook-signature"].split()


def resume_the_other_formats(env, recorded):
    for form, made in recorded.get("formats", {}).items():
        env.call("POST", f"/api/subscriptions/{made['id']}/resume")
        _, headers, body = env.services.to(f"/{form}")[0]
        assert headers["x-token"] == SECRET
        expected = AWKWARD if form == "raw" else CLOUD_EVENT
        assert {name: json.loads(body)[name] for name in expected} == expected
        sent_at = datetime.fromtimestamp(int(headers["webhook-timestamp"]), timezone.utc)
        signature = Webhook(made["secret"]).sign(headers["webhook-id"], sent_at, body)
        assert signature in headers["webhook-signature"].split()


def recover_the_skipped_event(env, path, event):
    assert env.call("POST", path + "/recover")["queued"] == 1
    assert [json.loads(request.body)["id"] for request in env.services.to("/skipped")] == [event]
    assert eventually(lambda: env.call("GET", path)["undelivered"] == 0)


def check_what_customers_own_and_set(env, recorded):
    """The first format did not record either, so its upgrade must work them out."""
    path, key = recorded["subscription"]["path"], recorded["keys"]["acme"]
    env.node.kill()
    env.node.command = [flag for flag in env.node.command if flag not in CUSTOMER_EGRESS]
    env.node.start()
    test = env.call("POST", path + "/test", key=key)["event_id"]

    def attempts():
        return env.call("GET", f"{path}/delivery-log?event_id={test}", key=key)["attempts"]

    assert eventually(attempts)
    assert attempts()[0].get("error_class") == "blocked"

    with requests.Session() as browser:
        browser.trust_env = False
        base = f"http://127.0.0.1:{env.node.port}"
        link = urlsplit(env.call("POST", "/api/entities/shop/portal")["url"]).path
        opened = browser.get(base + link, allow_redirects=False)
        cookie = {"Cookie": opened.headers["set-cookie"].partition(";")[0]}
        page = browser.get(base + opened.headers["location"], headers=cookie).text
    assert path.rpartition("/")[2] in page

    if own := recorded.get("entitys"):
        assert own["id"] in page
        event = publish(env, "own", "own")
        assert json.loads(env.services.to("/own")[0].body)["id"] == event
