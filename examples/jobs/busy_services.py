"""The stand-in services with real-sized data, and with calls that hang until they are let go."""

import random
import sys
import threading
from http import HTTPStatus
from typing import Any

from services import Reply, Services

WORDS = "called about the invoice and asked for a new quote on delivery next week café 東京"
NOTE_LENGTH = 1600
RECORDS_IN_A_REPORT = 500


def make_records(count: int) -> list[dict[str, object]]:
    """Of 2 KB each, and no two alike."""
    dice = random.Random(1)
    text = " ".join(dice.choices(WORDS.split(), k=100_000))

    def record(number: int) -> dict[str, object]:
        start = dice.randrange(len(text) - NOTE_LENGTH)
        return {
            "id": number,
            "email": f"c{number}@example.com",
            "account": dice.getrandbits(63),
            "balance": dice.randrange(100_000) / 100,
            "notes": text[start : start + NOTE_LENGTH],
        }

    return [record(number) for number in range(1, count + 1)]


class KillProofServices(Services):
    def handle_error(self, request: Any, client_address: Any) -> None:
        """A host that is killed breaks off its calls, some of them in mid-body."""
        if not isinstance(sys.exc_info()[1], (ConnectionError, ValueError, TypeError)):
            super().handle_error(request, client_address)


class Auditor(KillProofServices):
    """Has a port of its own, and answers nothing until it `is_back`."""

    def __init__(self) -> None:
        super().__init__()
        self.asked_about: set[str] = set()
        self.is_back = threading.Event()

    def answer(self, route: list[str], query: dict[str, str], key: str, body: Any) -> Reply:
        self.asked_about.add(route[-1])
        self.is_back.wait()
        return HTTPStatus.OK, {}


class BusyServices(KillProofServices):
    """Adds reports of 1 MB, and an archive for them.

    The mirror stops half-way until `go_on` is set, so that a crash finds calls in flight.
    """

    def __init__(self, records: int) -> None:
        super().__init__(make_records(records))
        self.report = make_records(RECORDS_IN_A_REPORT)
        self.half_way = threading.Event()
        self.go_on = threading.Event()
        self.archived_intact: dict[str, bool] = {}

    def answer(self, route: list[str], query: dict[str, str], key: str, body: Any) -> Reply:
        match route:
            case ["GET", "reports", name]:
                return HTTPStatus.OK, {"name": name, "rows": self.report}
            case ["PUT", "archive", name]:
                self.archived_intact[name] = body == {"name": name, "rows": self.report}
                return HTTPStatus.OK, {}
            case ["PUT", "mirror", *_] if len(self.mirror) >= len(self.records) // 2:
                self.half_way.set()
                self.go_on.wait()
        return super().answer(route, query, key, body)

    def records_intact(self) -> int:
        numbered = enumerate(self.records, start=1)
        return sum(self.mirror.get(str(number)) == record for number, record in numbered)
