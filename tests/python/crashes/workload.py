"""Mixed load on a deployment, from its start to its audit. The caller injects faults meanwhile."""

import itertools
import random
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from . import readers, writers
from .audit import audit
from .client import Abandoned, Client, Refused
from .final_state import FinalState, have_all_ended, read_feed, read_runs
from .ledger import EventDigest, Ledger, Violation, ViolationKind
from .processes import TIMEOUT_SECONDS, Deployment, eventually
from .services import MockServices

RUNNERS = 6
PUBLISHERS = 2


class Report(NamedTuple):
    figures: dict[str, int]
    violations: list[Violation]


class Workload:
    """The seed fixes the choices, but not the timing, so two runs are never quite the same."""

    def __init__(self, deployment: Deployment, seed: int) -> None:
        self.deployment = deployment
        self.seed = seed
        self.rng = self.rng_for("faults")
        self.ledger = Ledger()
        self.client = Client(deployment.nodes, self.ledger)
        self.stopping = threading.Event()
        self.writers: list[threading.Thread] = []

    def rng_for(self, name: str) -> random.Random:
        return random.Random(f"{self.seed} {name}")

    def __enter__(self) -> "Workload":
        self.services = MockServices(self.ledger, self.rng_for("services"))
        # It also makes the entity, and gives the readers a cursor to start from.
        writers.publish(self.client, ["first"])
        writers.set_up(self.client, self.services.url)
        first = EventDigest.of(next(readers.history(self.client, None, limit=1)))
        for name, read in [("history", readers.read_history), ("stream", readers.read_stream)]:
            seen = self.ledger.feed_readers[name] = [first]
            self.spawn(partial(read, self.client, seen))
        for number in range(RUNNERS + PUBLISHERS):
            writer = writers.Writer(self.client, self.rng_for(f"writer {number}"))
            work = writer.run_one if number < RUNNERS else writer.publish_some
            self.writers.append(self.spawn(partial(self.repeat, work, f"w{number}")))
        return self

    def __exit__(self, *_: object) -> None:
        self.client.abandoned.set()
        self.services.close()

    def spawn(self, work: Callable[[], None]) -> threading.Thread:
        thread = threading.Thread(target=self.record_failure, args=[work], daemon=True)
        thread.start()
        return thread

    def record_failure(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Abandoned:
            pass
        except Exception as error:
            is_gone = isinstance(error, Refused) and error.status == 410
            kind = ViolationKind.CURSOR if is_gone else ViolationKind.UNEXPECTED
            self.ledger.violations.append(Violation(kind, repr(error)))

    def repeat(self, work: Callable[[str], None], name: str) -> None:
        pauses = self.rng_for(name)
        for number in itertools.count():
            if self.stopping.wait(pauses.uniform(0, 0.3)) or self.client.abandoned.is_set():
                return
            self.record_failure(partial(work, f"{name}-{number}"))

    def wait_for_progress(self, changes: int = 3) -> None:
        """Waits for some changes, so that no fault meets an idle host, and then a random moment."""
        goal = self.ledger.counts["changes acknowledged"] + changes
        if not eventually(lambda: self.ledger.counts["changes acknowledged"] >= goal):
            raise TimeoutError(
                f"the host takes no changes; first noticed: {self.ledger.violations[:3]}"
            )
        time.sleep(self.rng.uniform(0, 0.2))

    def finish(self, timeout: float = TIMEOUT_SECONDS) -> Report:
        """Lets the work end. What is still undone after `timeout` is a violation."""
        self.stopping.set()
        eventually(lambda: not any(writer.is_alive() for writer in self.writers), timeout)
        eventually(lambda: have_all_ended(self.client), timeout)
        feed = read_feed(self.client)
        # The first event came before the subscription.
        feed[0] = feed[0]._replace(is_subscribed=False)
        due = {event.seen for event in feed if event.is_subscribed}
        eventually(lambda: due <= {event for event, _ in self.ledger.deliveries}, timeout)
        read = self.ledger.feed_readers.values()
        eventually(lambda: all(seen[-1] == feed[-1].seen for seen in read), timeout)
        state = FinalState(feed, read_runs(self.client))
        self.client.abandoned.set()
        return Report(figures(self.ledger, state), audit(self.ledger, state))


def figures(ledger: Ledger, state: FinalState) -> dict[str, int]:
    effects = {(call.job, call.step) for call in ledger.calls}
    return {
        "runs": len(state.runs),
        "runs cancelled": sum(run.status == "cancelled" for run in state.runs),
        "approvals accepted": sum(ledger.approvals.values()),
        "races lost": [*ledger.approvals.values(), *ledger.cancels.values()].count(False),
        "events in the feed": len(state.feed),
        "events published": sum(event.is_published for event in state.feed),
        "calls": len(ledger.calls),
        "calls repeated": len(ledger.calls) - len(effects),
        "deliveries": len(ledger.deliveries),
        "deliveries repeated": len(ledger.deliveries) - len(set(ledger.deliveries)),
        **dict(sorted(ledger.counts.items())),
    }
