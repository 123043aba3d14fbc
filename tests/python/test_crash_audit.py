"""The audit of a crash test passes a correct history, and reports each corruption of it."""

import pytest
from crashes.audit import audit
from crashes.final_state import FeedEvent, FinalState, Run, RunEvent
from crashes.ledger import Call, Delivery, EventDigest, Ledger, Violation, ViolationKind


def seen(event_id, **content):
    return EventDigest.of({"id": event_id, **content})


class History:
    """One approved run and one published event, with the repeats that a crash may bring."""

    def __init__(self):
        self.runs, self.feed = [Run("run", "job", "completed", [])], []
        self.log = self.runs[0].log
        self.feed.append(FeedEvent(seen("noted"), "token", is_published=True, is_subscribed=True))
        self.ledger = Ledger(
            started=[("job", "run")] * 2,
            published=[("token", "noted")] * 2,
            approvals={"job": True},
            cancels={"job": False},
            calls=[
                Call("job", "charge", "key-1", receipt=0, quoted=None),
                Call("job", "charge", "key-1", receipt=1, quoted=None),
                Call("job", "ship", "key-2", receipt=2, quoted=1),
            ],
            deliveries=[Delivery(seen("noted"), "msg_noted")] * 2,
            feed_readers={"stream": [seen("noted")]},
            run_readers={"job": []},
        )
        self.stream = self.ledger.feed_readers["stream"]
        self.logs("run.started")
        self.logs("node.completed", "charge", receipt=1)
        self.logs("node.resumed", "review")
        self.logs("node.completed", "ship", receipt=2)
        self.logs("run.completed")

    def logs(self, kind, step=None, receipt=None):
        event = seen(f"event-{len(self.log)}")
        self.log.append(RunEvent(event, len(self.log), kind, step, receipt))
        self.ledger.run_readers["job"].append(event)
        self.feeds(FeedEvent(event, "run", is_published=False, is_subscribed=False))

    def feeds(self, event):
        self.feed.append(event)
        self.stream.append(event.seen)

    def kinds(self):
        return {found.kind for found in audit(self.ledger, FinalState(self.feed, self.runs))}


def edit(rows, index, **changes):
    rows[index] = rows[index]._replace(**changes)


def cancelled_though_refused(h):
    edit(h.runs, 0, status="cancelled")
    edit(h.log, -1, type="run.cancelled")


def failed(h):
    edit(h.runs, 0, status="failed")
    edit(h.log, -1, type="run.failed")


def second_run(h):
    h.runs.append(h.runs[0])


def published(token):
    return lambda h: h.feeds(FeedEvent(seen("other"), token, True, False))


def delivered(event, webhook_id):
    return lambda h: h.ledger.deliveries.append(Delivery(event, webhook_id))


CORRUPTIONS = {
    ViolationKind.LOST: {
        "a run": lambda h: h.ledger.started.append(("job-2", "run-2")),
        "a run, made again for a retry": lambda h: h.ledger.started.append(("job", "run-0")),
        "an event": lambda h: h.ledger.published.append(("token-2", "gone")),
        "an approval": lambda h: edit(h.log, 2, type="node.skipped"),
        "a cancel": lambda h: h.ledger.cancels.update(job=True),
        "a result that was acted on": lambda h: edit(h.log, 1, receipt=0),
        "a delivered event": delivered(seen("gone"), "msg_gone"),
        "a delivered event's content": delivered(seen("noted", data=1), "msg_noted"),
    },
    ViolationKind.DOUBLED: {
        "a run": second_run,
        "an event": published("token"),
        "a step": lambda h: edit(h.log, 0, type="node.completed", step="ship"),
    },
    ViolationKind.UNASKED: {
        "a run": lambda h: h.ledger.started.clear(),
        "an event": published("token-2"),
        "a refused approval": lambda h: h.ledger.approvals.update(job=False),
        "a refused cancel": cancelled_though_refused,
        "another call's result": lambda h: edit(h.log, 3, receipt=0),
    },
    ViolationKind.ENDED_TWICE: {
        "the same ending": lambda h: h.logs("run.completed"),
        "another ending": lambda h: h.logs("run.cancelled"),
        "a step after the end": lambda h: h.logs("node.started", "ship"),
    },
    ViolationKind.UNFINISHED: {
        "still running": lambda h: edit(h.runs, 0, status="running"),
        "no ending in the log": lambda h: edit(h.log, -1, type="node.started"),
        "failed": failed,
    },
    ViolationKind.KEY: {
        "changed": lambda h: edit(h.ledger.calls, 1, key="key-3"),
        "missing": lambda h: edit(h.ledger.calls, 2, key=""),
        "shared": lambda h: edit(h.ledger.calls, 2, key="key-1"),
        "a webhook's id": delivered(seen("noted"), "msg_other"),
    },
    ViolationKind.CURSOR: {
        "a skip": lambda h: h.stream.pop(2),
        "a repeat": lambda h: h.stream.insert(2, h.stream[2]),
        "another order": lambda h: h.stream.reverse(),
        "a stall": lambda h: h.stream.pop(),
        "an event that is gone": lambda h: h.stream.append(seen("gone")),
        "other content": lambda h: edit(h.stream, 0, digest=seen("noted", data=1).digest),
        "a skip in a run's stream": lambda h: h.ledger.run_readers["job"].pop(1),
        "a gap in the sequence": lambda h: edit(h.log, -1, sequence=9),
        "an event in the log alone": lambda h: (h.feed.pop(2), h.stream.pop(2)),
    },
    ViolationKind.UNDELIVERED: {"an event": lambda h: h.ledger.deliveries.clear()},
    ViolationKind.UNEXPECTED: {
        "a 500": lambda h: h.ledger.violations.append(
            Violation(ViolationKind.UNEXPECTED, "/runs gave 500")
        )
    },
}


def test_a_correct_history_passes():
    assert History().kinds() == set()


@pytest.mark.parametrize(
    ("kind", "corruption"), [(kind, h) for kind in ViolationKind for h in CORRUPTIONS[kind]]
)
def test_each_corruption_is_reported_as_its_kind(kind, corruption):
    history = History()
    CORRUPTIONS[kind][corruption](history)
    assert history.kinds() == {kind}
