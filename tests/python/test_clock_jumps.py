"""The time of day jumps under a running host, as it does when a clock is corrected."""

from datetime import datetime, timedelta

import pytest
from crashes.client import Client, run_path
from crashes.ledger import Ledger
from crashes.processes import eventually, on_sqlite
from crashes.workload import Workload
from crashes.writers import publish

HOUR = 3600
DAY = 24 * HOUR


@pytest.fixture
def deployment(binary, tmp_path, faults):
    with on_sqlite(binary, tmp_path, faults.variables) as deployment:
        yield deployment


@pytest.fixture
def api(deployment):
    return Client(deployment.nodes, Ledger())


def start(api, name, step):
    api.send("PUT", f"/api/workflows/{name}", {"steps": {name: step}})
    return run_path(api.send("POST", "/runs", {"workflowId": name}).body["runId"])


def reaches(api, run, status):
    return eventually(lambda: api.get(run)["status"] == status)


def test_timers_follow_the_clock_forward_and_back(api, faults):
    hour = start(api, "hour", {"type": "sleep", "for": "1h"})
    gate = start(api, "gate", {"type": "approval", "timeout": "1d"})

    faults.set("clock", 2 * HOUR)
    assert reaches(api, hour, "completed")

    faults.set("clock", -2 * DAY)
    moment = start(api, "moment", {"type": "sleep", "for": "50ms"})
    assert reaches(api, moment, "completed")
    assert api.get(gate)["status"] == "waiting-approval"
    assert api.get(hour)["status"] == "completed"

    faults.set("clock", 2 * DAY)
    assert reaches(api, gate, "failed")


def test_a_jump_back_while_a_timer_fires_does_not_stop_the_others(api, faults):
    hour = start(api, "hour", {"type": "sleep", "for": "1h"})
    steps = {
        "nap": {"type": "sleep", "for": "50ms"},
        "say": {"type": "set", "after": "nap", "values": {"word": "{{ 'wide' ~ '-awake' }}"}},
    }
    api.send("PUT", "/api/workflows/nap", {"steps": steps})
    with faults.holding_the_sync_of("wide-awake"):
        nap = run_path(api.send("POST", "/runs", {"workflowId": "nap"}).body["runId"])
        faults.wait_until_held()
        faults.set("clock", -DAY)
    assert reaches(api, nap, "completed")
    publish(api, ["while-a-day-back"])

    faults.set("clock", 2 * HOUR)
    assert reaches(api, hour, "completed")


def test_the_feed_keeps_its_order_when_the_clock_goes_back(deployment, api, faults):
    ids = publish(api, ["now"])
    faults.set("clock", -DAY)
    ids += publish(api, ["a-day-back"])
    faults.set("clock", -2 * DAY)
    deployment.nodes[0].kill()
    deployment.nodes[0].start()
    ids += publish(api, ["restarted-two-days-back"])

    events = api.get("/eep/events")["events"]
    assert [event["id"] for event in events] == ids == sorted(set(ids))
    assert api.get(f"/eep/events?since={ids[0]}")["events"] == events[1:]
    first, _, last = (datetime.fromisoformat(event["time"].rstrip("Z")) for event in events)
    assert first - last > timedelta(days=1), "the host did not see the jump"


def test_jumps_under_load_break_no_invariant(deployment, faults):
    with Workload(deployment, seed=1) as workload:
        # It ends on its latest time, since a sleep that a jump back has overtaken waits that long.
        for hours in [3, -5, 1, -1, 4]:
            workload.wait_for_progress()
            faults.set("clock", hours * HOUR)
            if hours == -5:
                deployment.nodes[0].kill()
                deployment.nodes[0].start()
        assert workload.finish().violations == []
