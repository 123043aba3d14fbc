"""The audit of a crash trial passes an honest history, and names each way to spoil it."""

import pytest
from crashes.audit import audit
from crashes.holdings import FeedEvent, Holdings, Run, RunEvent
from crashes.ledger import Broken, Call, Delivery, Ledger, Sighting, Violation


def seen(event_id, **content):
    return Sighting.of({"id": event_id, **content})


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

    def broken(self):
        return {found.broken for found in audit(self.ledger, Holdings(self.feed, self.runs))}


def edit(rows, place, **changes):
    rows[place] = rows[place]._replace(**changes)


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


HARMS = {
    Broken.LOST: {
        "a run": lambda h: h.ledger.started.append(("job-2", "run-2")),
        "a run, made again for a retry": lambda h: h.ledger.started.append(("job", "run-0")),
        "an event": lambda h: h.ledger.published.append(("token-2", "gone")),
        "an approval": lambda h: edit(h.log, 2, type="node.skipped"),
        "a cancel": lambda h: h.ledger.cancels.update(job=True),
        "a result that was acted on": lambda h: edit(h.log, 1, receipt=0),
        "a delivered event": delivered(seen("gone"), "msg_gone"),
        "a delivered event's content": delivered(seen("noted", data=1), "msg_noted"),
    },
    Broken.DOUBLED: {
        "a run": second_run,
        "an event": published("token"),
        "a step": lambda h: edit(h.log, 0, type="node.completed", step="ship"),
    },
    Broken.UNASKED: {
        "a run": lambda h: h.ledger.started.clear(),
        "an event": published("token-2"),
        "a refused approval": lambda h: h.ledger.approvals.update(job=False),
        "a refused cancel": cancelled_though_refused,
        "another call's result": lambda h: edit(h.log, 3, receipt=0),
    },
    Broken.ENDED_TWICE: {
        "the same ending": lambda h: h.logs("run.completed"),
        "another ending": lambda h: h.logs("run.cancelled"),
        "a step after the end": lambda h: h.logs("node.started", "ship"),
    },
    Broken.UNFINISHED: {
        "still running": lambda h: edit(h.runs, 0, status="running"),
        "no ending in the log": lambda h: edit(h.log, -1, type="node.started"),
        "failed": failed,
    },
    Broken.KEY: {
        "changed": lambda h: edit(h.ledger.calls, 1, key="key-3"),
        "missing": lambda h: edit(h.ledger.calls, 2, key=""),
        "shared": lambda h: edit(h.ledger.calls, 2, key="key-1"),
        "a webhook's id": delivered(seen("noted"), "msg_other"),
    },
    Broken.CURSOR: {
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
    Broken.UNDELIVERED: {"an event": lambda h: h.ledger.deliveries.clear()},
    Broken.UNEXPECTED: {
        "a 500": lambda h: h.ledger.noticed.append(Violation(Broken.UNEXPECTED, "/runs gave 500"))
    },
}


def test_an_honest_history_passes():
    assert History().broken() == set()


@pytest.mark.parametrize(("broken", "harm"), [(kind, h) for kind in Broken for h in HARMS[kind]])
def test_each_harm_is_found_as_what_it_is(broken, harm):
    history = History()
    HARMS[broken][harm](history)
    assert history.broken() == {broken}
