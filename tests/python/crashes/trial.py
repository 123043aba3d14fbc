"""Mixed load on a deployment, from its start to its audit. The caller does the harm in between."""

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
from .holdings import Holdings, read_feed, read_runs
from .ledger import Broken, Ledger, Sighting, Violation
from .outside import Outside
from .processes import PATIENCE_SECONDS, Deployment, eventually

RUNNERS = 6
PUBLISHERS = 2


class Report(NamedTuple):
    figures: dict[str, int]
    violations: list[Violation]


class Trial:
    """The seed fixes the choices, but not the timing, so a second trial is only much the same."""

    def __init__(self, deployment: Deployment, seed: int) -> None:
        self.deployment = deployment
        self.seed = seed
        self.dice = self.dice_for("faults")
        self.ledger = Ledger()
        self.client = Client(deployment.nodes, self.ledger)
        self.winding_down = threading.Event()
        self.writers: list[threading.Thread] = []

    def dice_for(self, name: str) -> random.Random:
        return random.Random(f"{self.seed} {name}")

    def __enter__(self) -> "Trial":
        self.outside = Outside(self.ledger, self.dice_for("outside"))
        # It also makes the entity, and gives the readers a cursor to start from.
        writers.publish(self.client, ["first"])
        writers.set_up(self.client, self.outside.url)
        first = Sighting.of(next(readers.history(self.client, None, limit=1)))
        for name, read in [("history", readers.read_history), ("stream", readers.read_stream)]:
            seen = self.ledger.feed_readers[name] = [first]
            self.spawn(partial(read, self.client, seen))
        for number in range(RUNNERS + PUBLISHERS):
            writer = writers.Writer(self.client, self.dice_for(f"writer {number}"))
            work = writer.run_one if number < RUNNERS else writer.publish_some
            self.writers.append(self.spawn(partial(self.keep_doing, work, f"w{number}")))
        return self

    def __exit__(self, *_: object) -> None:
        self.client.abandoned.set()
        self.outside.close()

    def spawn(self, work: Callable[[], None]) -> threading.Thread:
        thread = threading.Thread(target=self.noting_failure, args=[work], daemon=True)
        thread.start()
        return thread

    def noting_failure(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Abandoned:
            pass
        except Exception as error:
            is_gone = isinstance(error, Refused) and error.status == 410
            broken = Broken.CURSOR if is_gone else Broken.UNEXPECTED
            self.ledger.noticed.append(Violation(broken, repr(error)))

    def keep_doing(self, work: Callable[[str], None], name: str) -> None:
        pauses = self.dice_for(name)
        for number in itertools.count():
            if self.winding_down.wait(pauses.uniform(0, 0.3)) or self.client.abandoned.is_set():
                return
            self.noting_failure(partial(work, f"{name}-{number}"))

    def work_a_while(self, changes: int = 3) -> None:
        """Waits for some changes, so that no fault meets an idle host, and then a random moment."""
        goal = self.ledger.tally["changes acknowledged"] + changes
        if not eventually(lambda: self.ledger.tally["changes acknowledged"] >= goal):
            raise TimeoutError(
                f"the host takes no changes; first noticed: {self.ledger.noticed[:3]}"
            )
        time.sleep(self.dice.uniform(0, 0.2))

    def finish(self, patience: float = PATIENCE_SECONDS) -> Report:
        """Lets the work end. What is still undone when patience runs out is a violation."""
        self.winding_down.set()
        eventually(lambda: not any(writer.is_alive() for writer in self.writers), patience)
        eventually(lambda: not self.client.get("/runs?status=running&limit=1")["runs"], patience)
        feed = read_feed(self.client)
        # The first event came before the subscription.
        feed[0] = feed[0]._replace(is_subscribed=False)
        due = {event.seen for event in feed if event.is_subscribed}
        eventually(lambda: due <= {event for event, _ in self.ledger.deliveries}, patience)
        read = self.ledger.feed_readers.values()
        eventually(lambda: all(seen[-1] == feed[-1].seen for seen in read), patience)
        held = Holdings(feed, read_runs(self.client))
        self.client.abandoned.set()
        return Report(figures(self.ledger, held), audit(self.ledger, held))


def figures(ledger: Ledger, held: Holdings) -> dict[str, int]:
    effects = {(call.job, call.step) for call in ledger.calls}
    return {
        "runs": len(held.runs),
        "runs cancelled": sum(run.status == "cancelled" for run in held.runs),
        "approvals accepted": sum(ledger.approvals.values()),
        "races lost": [*ledger.approvals.values(), *ledger.cancels.values()].count(False),
        "events in the feed": len(held.feed),
        "events published": sum(event.is_published for event in held.feed),
        "calls": len(ledger.calls),
        "calls repeated": len(ledger.calls) - len(effects),
        "deliveries": len(ledger.deliveries),
        "deliveries repeated": len(ledger.deliveries) - len(set(ledger.deliveries)),
        **dict(sorted(ledger.tally.items())),
    }
