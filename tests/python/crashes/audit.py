"""Compares what the clients were told with what the host holds. It does no I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import TypeVar

from .holdings import Holdings, Run
from .ledger import ENDINGS, Broken, Ledger, Sighting, Violation

Key = TypeVar("Key")
Value = TypeVar("Value")
Findings = Iterator[Violation]


def audit(ledger: Ledger, held: Holdings) -> list[Violation]:
    runs = [(run.job, run.id) for run in held.runs]
    events = [(event.subject, event.seen.id) for event in held.feed if event.is_published]
    return [
        *ledger.noticed,
        *each_exactly_once(ledger.started, runs),
        *each_exactly_once(ledger.published, events),
        *(found for run in held.runs for found in one_ending(run)),
        *(found for run in held.runs for found in answers_kept(run, ledger)),
        *keys_kept(ledger),
        *results_kept(ledger, held),
        *cursors_whole(ledger, held),
        *all_delivered(ledger, held),
    ]


def each_exactly_once(acknowledged: list[tuple[str, str]], held: list[tuple[str, str]]) -> Findings:
    """Clients repeat a request until it is answered, so none is left in doubt."""
    told, kept = grouped(acknowledged), grouped(held)
    for name in sorted(told.keys() | kept.keys()):
        if missing := set(told[name]) - set(kept[name]):
            yield Violation(Broken.LOST, f"{name}, acknowledged as {sorted(missing)}")
        if len(kept[name]) > 1:
            yield Violation(Broken.DOUBLED, f"{name} is {kept[name]}")
        if not told[name]:
            yield Violation(Broken.UNASKED, f"{name} is {kept[name]}")


def one_ending(run: Run) -> Findings:
    types = [event.type for event in run.log]
    if any(kind in ENDINGS for kind in types[:-1]):
        yield Violation(Broken.ENDED_TWICE, f"{run.job} logged {types}")
    elif run.status not in ("completed", "cancelled") or types[-1:] != [f"run.{run.status}"]:
        yield Violation(Broken.UNFINISHED, f"{run.job} is {run.status} after {types[-3:]}")
    completions = Counter(event.step for event in run.log if event.type == "node.completed")
    if twice := [step for step, times in completions.items() if times > 1]:
        yield Violation(Broken.DOUBLED, f"{run.job} completed {twice} twice")


def answers_kept(run: Run, ledger: Ledger) -> Findings:
    approved = any(event.type == "node.resumed" for event in run.log)
    for what, was_accepted, took_effect in [
        ("approval", ledger.approvals.get(run.job, False), approved),
        ("cancel", ledger.cancels.get(run.job, False), run.status == "cancelled"),
    ]:
        if was_accepted != took_effect:
            broken = Broken.LOST if was_accepted else Broken.UNASKED
            yield Violation(broken, f"the {what} of {run.job}")


def keys_kept(ledger: Ledger) -> Findings:
    for effect, keys in grouped(((c.job, c.step), c.key) for c in ledger.calls).items():
        if len(set(keys)) > 1 or "" in keys:
            yield Violation(Broken.KEY, f"{effect} came under {keys}")
    for key, effects in grouped((c.key, (c.job, c.step)) for c in ledger.calls).items():
        if len(set(effects)) > 1:
            yield Violation(Broken.KEY, f"{key} stood for {effects}")
    for event, ids in grouped((d.event.id, d.webhook_id) for d in ledger.deliveries).items():
        if len(set(ids)) > 1:
            yield Violation(Broken.KEY, f"{event} was delivered as {ids}")


def results_kept(ledger: Ledger, held: Holdings) -> Findings:
    """A step's result came from a call of that step, and a later call quotes no other result."""
    results = {
        (run.job, event.step or ""): event.receipt
        for run in held.runs
        for event in run.log
        if event.type == "node.completed" and event.receipt is not None
    }
    given = {call.receipt: (call.job, call.step) for call in ledger.calls}
    for effect, receipt in results.items():
        if given.get(receipt) != effect:
            yield Violation(Broken.UNASKED, f"{effect} has a result that it was never given")
    for call in ledger.calls:
        if call.quoted is not None and results.get(given.get(call.quoted, ("", ""))) != call.quoted:
            yield Violation(Broken.LOST, f"the result that {call.job} quoted in {call.step}")


def cursors_whole(ledger: Ledger, held: Holdings) -> Findings:
    feed = [event.seen for event in held.feed]
    for reader, seen in ledger.feed_readers.items():
        yield from same_events(f"the {reader} reader", seen, feed)
    in_feed = grouped((event.subject, event.seen.id) for event in held.feed)
    for run in held.runs:
        log = [event.seen for event in run.log]
        if run.job in ledger.run_readers:
            yield from same_events(f"the reader of {run.job}", ledger.run_readers[run.job], log)
        if [event.sequence for event in run.log] != list(range(len(log))):
            yield Violation(Broken.CURSOR, f"the sequence of {run.job} has a gap or a repeat")
        if in_feed[run.id] != [event.id for event in log]:
            yield Violation(Broken.CURSOR, f"the feed and the log of {run.job} differ")


def same_events(reader: str, seen: Sequence[Sighting], held: Sequence[Sighting]) -> Findings:
    for place, (saw, holds) in enumerate(zip_longest(seen, held)):
        if saw != holds:
            yield Violation(Broken.CURSOR, f"at {place}, {reader} saw {saw} and not {holds}")
            return


def all_delivered(ledger: Ledger, held: Holdings) -> Findings:
    due = {event.seen for event in held.feed if event.is_subscribed}
    delivered = {delivery.event for delivery in ledger.deliveries}
    for event in sorted(due - delivered):
        yield Violation(Broken.UNDELIVERED, event.id)
    for event in sorted(delivered - due):
        yield Violation(Broken.LOST, f"{event.id} is not in the feed as it was delivered")


def grouped(pairs: Iterable[tuple[Key, Value]]) -> defaultdict[Key, list[Value]]:
    groups: defaultdict[Key, list[Value]] = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups
