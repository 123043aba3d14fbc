"""Runs mixed load through `kill -9` at random moments, and audits what the clients were told.

It exits 1 if an invariant was violated, and then keeps the logs.
"""

import argparse
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from . import nemesis
from .processes import on_postgres, on_sqlite
from .workload import Workload

VIOLATIONS_SHOWN = 50


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/crash-test", description=__doc__)
    parser.add_argument("binary", help="such as target/release/throughline")
    parser.add_argument("--cycles", type=int, default=100, help="how many kills (default: 100)")
    parser.add_argument("--seed", type=int, default=random.getrandbits(32), help="default: random")
    parser.add_argument(
        "--postgres",
        action="store_true",
        help="kill three nodes and their throwaway PostgreSQL, in place of one host on SQLite",
    )
    given = parser.parse_args()
    if shutil.which(given.binary) is None:
        parser.error(f"cannot run {given.binary}; build it with `cargo build --release`")
    if given.cycles < 1:
        parser.error("--cycles must be at least 1")
    return given


def main() -> int:
    given = arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    directory = Path(tempfile.mkdtemp(prefix="throughline-crashes-"))
    print(f"seed {given.seed}, logs in {directory}", flush=True)
    binary, began = shutil.which(given.binary) or given.binary, time.monotonic()
    deployed = on_postgres(binary, directory) if given.postgres else on_sqlite(binary, directory)
    with deployed as deployment, Workload(deployment, given.seed) as workload:
        for number in range(1, given.cycles + 1):
            nemesis.cycle(workload)
            if number % 50 == 0:
                print(f"{number} cycles in {time.monotonic() - began:.0f} s", file=sys.stderr)
        figures, violations = workload.finish()
    totals = {"seconds": round(time.monotonic() - began), "violations": len(violations)}
    for name, figure in {"cycles": given.cycles, **figures, **totals}.items():
        print(f"{figure:>9,}  {name}")
    for violation in violations[:VIOLATIONS_SHOWN]:
        print(violation)
    if not violations:
        shutil.rmtree(directory)
    return 1 if violations else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (RuntimeError, TimeoutError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
