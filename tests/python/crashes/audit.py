"""Compares what the clients were told with what the host holds. It does no I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import TypeVar

from .final_state import FinalState, Run
from .ledger import TERMINAL_EVENTS, EventDigest, Ledger, Violation, ViolationKind

Key = TypeVar("Key")
Value = TypeVar("Value")
Violations = Iterator[Violation]


def audit(ledger: Ledger, state: FinalState) -> list[Violation]:
    runs = [(run.job, run.id) for run in state.runs]
    events = [(event.subject, event.seen.id) for event in state.feed if event.is_published]
    return [
        *ledger.violations,
        *each_exactly_once(ledger.started, runs),
        *each_exactly_once(ledger.published, events),
        *(found for run in state.runs for found in one_ending(run)),
        *(found for run in state.runs for found in answers_kept(run, ledger)),
        *keys_kept(ledger),
        *results_kept(ledger, state),
        *cursors_whole(ledger, state),
        *all_delivered(ledger, state),
    ]


def each_exactly_once(
    acknowledged: list[tuple[str, str]], stored: list[tuple[str, str]]
) -> Violations:
    """Clients repeat a request until it is answered, so none is left in doubt."""
    acknowledged_ids, stored_ids = grouped(acknowledged), grouped(stored)
    for name in sorted(acknowledged_ids.keys() | stored_ids.keys()):
        if missing := set(acknowledged_ids[name]) - set(stored_ids[name]):
            yield Violation(ViolationKind.LOST, f"{name}, acknowledged as {sorted(missing)}")
        if len(stored_ids[name]) > 1:
            yield Violation(ViolationKind.DOUBLED, f"{name} is {stored_ids[name]}")
        if not acknowledged_ids[name]:
            yield Violation(ViolationKind.UNASKED, f"{name} is {stored_ids[name]}")


def one_ending(run: Run) -> Violations:
    types = [event.type for event in run.log]
    if any(kind in TERMINAL_EVENTS for kind in types[:-1]):
        yield Violation(ViolationKind.ENDED_TWICE, f"{run.job} logged {types}")
    elif run.status not in ("completed", "cancelled") or types[-1:] != [f"run.{run.status}"]:
        yield Violation(ViolationKind.UNFINISHED, f"{run.job} is {run.status} after {types[-3:]}")
    completions = Counter(event.step for event in run.log if event.type == "node.completed")
    if twice := [step for step, times in completions.items() if times > 1]:
        yield Violation(ViolationKind.DOUBLED, f"{run.job} completed {twice} twice")


def answers_kept(run: Run, ledger: Ledger) -> Violations:
    approved = any(event.type == "node.resumed" for event in run.log)
    for what, was_accepted, took_effect in [
        ("approval", ledger.approvals.get(run.job, False), approved),
        ("cancel", ledger.cancels.get(run.job, False), run.status == "cancelled"),
    ]:
        if was_accepted != took_effect:
            kind = ViolationKind.LOST if was_accepted else ViolationKind.UNASKED
            yield Violation(kind, f"the {what} of {run.job}")


def keys_kept(ledger: Ledger) -> Violations:
    for effect, keys in grouped(((c.job, c.step), c.key) for c in ledger.calls).items():
        if len(set(keys)) > 1 or "" in keys:
            yield Violation(ViolationKind.KEY, f"{effect} came under {keys}")
    for key, effects in grouped((c.key, (c.job, c.step)) for c in ledger.calls).items():
        if len(set(effects)) > 1:
            yield Violation(ViolationKind.KEY, f"{key} stood for {effects}")
    for event, ids in grouped((d.event.id, d.webhook_id) for d in ledger.deliveries).items():
        if len(set(ids)) > 1:
            yield Violation(ViolationKind.KEY, f"{event} was delivered as {ids}")


def results_kept(ledger: Ledger, state: FinalState) -> Violations:
    """A step's result came from a call of that step, and a later call quotes no other result."""
    results = {
        (run.job, event.step or ""): event.receipt
        for run in state.runs
        for event in run.log
        if event.type == "node.completed" and event.receipt is not None
    }
    given = {call.receipt: (call.job, call.step) for call in ledger.calls}
    for effect, receipt in results.items():
        if given.get(receipt) != effect:
            yield Violation(ViolationKind.UNASKED, f"{effect} has a result that it was never given")
    for call in ledger.calls:
        if call.quoted is not None and results.get(given.get(call.quoted, ("", ""))) != call.quoted:
            yield Violation(ViolationKind.LOST, f"the result that {call.job} quoted in {call.step}")


def cursors_whole(ledger: Ledger, state: FinalState) -> Violations:
    feed = [event.seen for event in state.feed]
    for reader, seen in ledger.feed_readers.items():
        yield from same_events(f"the {reader} reader", seen, feed)
    in_feed = grouped((event.subject, event.seen.id) for event in state.feed)
    for run in state.runs:
        log = [event.seen for event in run.log]
        if run.job in ledger.run_readers:
            yield from same_events(f"the reader of {run.job}", ledger.run_readers[run.job], log)
        if [event.sequence for event in run.log] != list(range(len(log))):
            yield Violation(
                ViolationKind.CURSOR, f"the sequence of {run.job} has a gap or a repeat"
            )
        if in_feed[run.id] != [event.id for event in log]:
            yield Violation(ViolationKind.CURSOR, f"the feed and the log of {run.job} differ")


def same_events(
    reader: str, seen: Sequence[EventDigest], stored: Sequence[EventDigest]
) -> Violations:
    for index, (got, expected) in enumerate(zip_longest(seen, stored)):
        if got != expected:
            yield Violation(
                ViolationKind.CURSOR, f"at {index}, {reader} saw {got} and not {expected}"
            )
            return


def all_delivered(ledger: Ledger, state: FinalState) -> Violations:
    due = {event.seen for event in state.feed if event.is_subscribed}
    delivered = {delivery.event for delivery in ledger.deliveries}
    for event in sorted(due - delivered):
        yield Violation(ViolationKind.UNDELIVERED, event.id)
    for event in sorted(delivered - due):
        yield Violation(ViolationKind.LOST, f"{event.id} is not in the feed as it was delivered")


def grouped(pairs: Iterable[tuple[Key, Value]]) -> defaultdict[Key, list[Value]]:
    groups: defaultdict[Key, list[Value]] = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups
