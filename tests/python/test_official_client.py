"""OpenWOP's official Python client, unmodified, against the real binary."""

import uuid

import pytest
from openwop_client import (
    BulkCancelRunsRequest,
    CancelRunRequest,
    CreateRunRequest,
    ForkRunRequest,
    OpenwopClient,
    PauseRunRequest,
    ResolveInterruptRequest,
    RunConfigurable,
    WopError,
)

ACCEPT = ResolveInterruptRequest(resumeValue={"action": "accept"})
NAP = CreateRunRequest(workflowId="nap")


def start_refund(client, shop, order="1001"):
    request = CreateRunRequest(workflowId="refund", inputs={"shop": shop.url, "order_id": order})
    return client.runs_create(request).runId


def until(events, event_type):
    return next(event for event in events if event.type == event_type)


def refusal(call, *args, **kwargs):
    with pytest.raises(WopError) as raised:
        call(*args, **kwargs)
    return raised.value.status, raised.value.envelope.error


def test_it_starts_streams_and_approves_a_refund(client, shop):
    run_id = start_refund(client, shop)
    events = client.runs_events(run_id)
    asked = until(events, "interrupt.requested")
    assert asked.payload["data"]["title"] == "Refund 250 for order 1001?"
    snapshot = client.runs_get(run_id)
    assert (snapshot.status, snapshot.currentNodeId) == ("waiting-approval", "review")
    assert shop.ledger.paid() == []

    resolved = client.interrupts_resolve_by_run(run_id, asked.nodeId, ACCEPT)
    assert (resolved.runId, resolved.nodeId, resolved.status) == (run_id, "review", "running")
    *_, ending = events
    assert (ending.type, ending.payload["outputs"]) == ("run.completed", {"refund_id": "re_1"})
    assert shop.ledger.paid() == [{"id": "re_1", "order": "1001", "amount": 250}]
    assert client.runs_get(run_id).owner.tenant == "default"


def test_it_approves_by_token_and_a_late_resolve_is_409(client, host, shop):
    run_id = start_refund(client, shop)
    until(client.runs_events(run_id), "node.suspended")
    (approval,) = host.call("GET", "/api/approvals")["approvals"]
    token = approval["token"]
    inspected = client.interrupts_inspect_by_token(token)
    assert (inspected.kind, inspected.timeoutMs) == ("approval", 2 * 24 * 3600 * 1000)

    assert client.interrupts_resolve_by_token(token, ACCEPT)["runId"] == run_id
    until(client.runs_events(run_id), "run.completed")
    too_late = (409, "interrupt_already_resolved")
    assert refusal(client.interrupts_inspect_by_token, token) == too_late
    assert refusal(client.interrupts_resolve_by_token, token, ACCEPT) == too_late
    assert refusal(client.interrupts_resolve_by_run, run_id, "review", ACCEPT) == too_late


def test_it_reads_a_rejection(client, shop):
    run_id = start_refund(client, shop)
    until(client.runs_events(run_id), "node.suspended")
    reject = ResolveInterruptRequest(resumeValue={"action": "reject"})
    assert client.interrupts_resolve_by_run(run_id, "review", reject).status == "failed"
    assert client.runs_get(run_id).error.code == "approval_rejected"
    assert shop.ledger.paid() == []


def test_it_resumes_a_stream_after_a_crash(client, host, shop):
    run_id = start_refund(client, shop)
    last = until(client.runs_events(run_id), "node.suspended").sequence
    host.kill()
    host.start()
    client = OpenwopClient(host.url, host.key)
    client.interrupts_resolve_by_run(run_id, "review", ACCEPT)
    rest = list(client.runs_events(run_id, stream_mode="debug", last_event_id=str(last)))
    assert [event.sequence for event in rest] == list(range(last + 1, rest[-1].sequence + 1))
    assert (rest[0].type, rest[-1].type) == ("workflow.restored", "run.completed")
    assert list(client.runs_events(run_id, last_event_id=str(rest[-1].sequence))) == []


def test_streams_polls_and_the_feed_give_the_same_events(client, host, shop):
    run_id = start_refund(client, shop, order="1002")
    polled, after, is_terminal = [], -1, False
    while not is_terminal:
        page = client.runs_poll_events(run_id, after_sequence=after, timeout_seconds=10)
        polled += page.events
        after, is_terminal = page.lastSequence, page.isTerminal
    assert polled[-1].type == "run.completed"
    assert list(client.runs_events(run_id, stream_mode="debug")) == polled
    assert list(client.runs_events(run_id, stream_mode=["updates", "debug"])) == polled
    assert list(client.runs_events(run_id, stream_mode="debug", buffer_ms=100)) == polled
    feed = host.call("GET", "/eep/events")["events"]
    assert [event["id"] for event in feed] == [event.eventId for event in polled]


def test_it_replays_branches_and_compares_runs(client, shop):
    run_id = start_refund(client, shop, order="1002")
    until(client.runs_events(run_id), "run.completed")
    effects = client.runs_effects(run_id).effects
    assert [(effect.nodeId, effect.state) for effect in effects][-1] == ("pay", "completed")
    assert all(seam.guarded for seam in client.host_effect_seams().seams)
    assert client.runs_ancestry(run_id).parent is None

    replay = client.runs_fork(run_id, ForkRunRequest(fromSeq=0, mode="replay"))
    until(client.runs_events(replay.runId), "run.completed")
    assert client.runs_diff(run_id, replay.runId).eventDiffs == []
    assert len(shop.ledger.paid()) == 1

    branch = client.runs_fork(run_id, ForkRunRequest(fromSeq=1, mode="branch"))
    until(client.runs_events(branch.runId), "run.completed")
    assert client.runs_diff(run_id, branch.runId).divergedAtSeq is not None
    assert len(shop.ledger.paid()) == 2


def test_it_discovers_the_host_and_reads_a_workflow(client):
    capabilities = client.discovery_capabilities()
    assert (capabilities.preferredVersion, capabilities.eventLogSchemaVersion) == ("2.0", 3)
    core_standard = {"interrupt", "replay", "webhooks", "idempotency", "eventLog"}
    assert core_standard | {"runList", "subWorkflow"} <= capabilities.families.keys()
    assert "post" in client.discovery_openapi()["paths"]["/runs"]
    nodes = client.workflows_get("refund")["nodes"]
    assert [node["id"] for node in nodes] == ["order", "review", "pay"]


def test_it_creates_with_options_a_key_and_dedup(client):
    request = CreateRunRequest(
        workflowId="nap",
        scopeId="order-1",
        tags=["night"],
        metadata={"ticket": 2**70},
        configurable=RunConfigurable(run={"recursionLimit": 5}),
    )
    key = str(uuid.uuid4())
    created = client.runs_create(request, idempotency_key=key, dedup=True)
    assert client.runs_create(request, idempotency_key=key, dedup=True) == created
    assert refusal(client.runs_create, request, dedup=True) == (409, "run_already_active")
    snapshot = client.runs_get(created.runId)
    assert (snapshot.tags, snapshot.metadata) == (request.tags, request.metadata)


def test_it_pauses_resumes_and_cancels(client):
    run_id = client.runs_create(NAP).runId
    assert client.runs_pause(run_id, PauseRunRequest(drainPolicy="immediate")).status == "paused"
    assert client.runs_resume(run_id).status == "running"
    assert client.runs_pause(run_id).status == "paused"
    assert client.runs_cancel(run_id, CancelRunRequest(reason="enough")).status == "cancelled"
    assert refusal(client.runs_cancel, run_id) == (409, "run_terminal")


def test_it_lists_and_bulk_cancels(client):
    first, second, third = (client.runs_create(NAP).runId for _ in range(3))
    page = client.runs_list(limit=2, workflow_id="nap")
    rest = client.runs_list(cursor=page.next_cursor, workflow_id="nap")
    assert [run.runId for run in page.runs + rest.runs] == [third, second, first]
    assert rest.next_cursor is None

    results = client.runs_bulk_cancel(BulkCancelRunsRequest(runIds=[first, third, first])).results
    assert [result.ok for result in results] == [True, True, False]
    assert [run.runId for run in client.runs_list(status="running").runs] == [second]


def test_it_reads_refusals_and_takes_other_families_as_absent(client, host):
    run_id = client.runs_create(NAP).runId
    assert refusal(OpenwopClient(host.url, "wrong").runs_get, run_id) == (401, "unauthenticated")
    assert refusal(client.workflows_get, "unknown") == (404, "not_found")
    assert client.runs_compensation(run_id).status == "none"
    assert client.runs_eval_summary(run_id) is None
