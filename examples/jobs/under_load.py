"""Copies 50,000 records of 2 KB through a `kill -9`, on a host that has plenty else to carry.

Meanwhile 300 other runs each hold a reply of 1 MB and wait for an API that hangs, and a small run
is timed over and over. It starts its own host, with default settings, and stand-in services, on
free loopback ports and a temporary database.
"""

import argparse
import json
import multiprocessing
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from busy_services import Auditor, BusyServices
from host import DIRECT, PATIENCE_SECONDS, Host, parse_with_binary, serving
from services import Services

BUDGET_MEBIBYTES = 512
SECONDS_BETWEEN_LINES = 5

ARCHIVE_REPORT = b"""
inputs: {name: string}
steps:
  report: {type: http, url: "{{ vars.API_URL }}/reports/{{ inputs.name }}"}
  audit:
    type: http
    after: report
    method: POST
    url: "{{ vars.AUDITOR_URL }}/audits/{{ inputs.name }}"
    retry: {attempts: 100, max_delay: 2s}
  archive:
    type: http
    after: audit
    method: PUT
    url: "{{ vars.API_URL }}/archive/{{ inputs.name }}"
    json: "{{ steps.report.body }}"
"""

SMALL = b"""
steps:
  order:
    type: http
    url: "{{ vars.SHOP_URL }}/orders/1001"
    headers: {authorization: "Bearer {{ secrets.SHOP_KEY }}"}
"""


def healthy_api() -> str:
    services = Services()
    threading.Thread(target=services.serve_forever, daemon=True).start()
    return f"{services.url}/shop"


def time_small_run(url: str, key: str) -> tuple[str, float]:
    """How it ended, and after how many milliseconds."""
    path = f"/api/workflows/small/run?timeout={PATIENCE_SECONDS}"
    request = urllib.request.Request(url + path, b"{}", {"Authorization": f"Bearer {key}"})
    start = time.perf_counter()
    with DIRECT.open(request, timeout=2 * PATIENCE_SECONDS) as reply:
        return json.load(reply)["status"], (time.perf_counter() - start) * 1000


class Watch:
    """Waits for things to happen, and meanwhile times small runs and notes the host's memory."""

    def __init__(self, host: Host, timer: Executor) -> None:
        self.host, self.timer = host, timer
        self.latencies: list[float] = []
        self.peak = 0.0

    def until(self, count: Callable[[], int], goal: int, what: str) -> None:
        seen = 0
        last_news = last_line = time.monotonic()
        while True:
            self.look()
            reached, now = count(), time.monotonic()
            if reached >= goal or now - last_line > SECONDS_BETWEEN_LINES:
                print(f"   {reached:,} {what}; peak {self.peak:.0f} MiB", flush=True)
                last_line = now
            if reached >= goal:
                return
            if reached > seen:
                seen, last_news = reached, now
            if now - last_news > PATIENCE_SECONDS:
                sys.exit(f"stalled at {reached:,} of {goal:,} {what}")
            time.sleep(0.05)

    def look(self) -> None:
        status, latency = self.timer.submit(time_small_run, self.host.url, self.host.key).result()
        if status != "completed":
            sys.exit(f"a small run is {status}")
        self.latencies.append(latency)
        self.peak = max(self.peak, self.host.peak_mebibytes())
        for run in self.host.call("GET", "/runs?status=failed&limit=1")["runs"]:
            sys.exit(f"a run of {run['workflowId']} failed: {run['error']['message']}")

    def summary(self) -> str:
        times = sorted(self.latencies)
        median, p99 = times[len(times) // 2], times[len(times) * 99 // 100]
        return (
            f"The host's peak: {self.peak:.0f} MiB, of a budget of {BUDGET_MEBIBYTES}.\n"
            f"{len(times):,} small runs: median {median:.0f} ms, p99 {p99:.0f} ms, "
            f"slowest {times[-1]:.0f} ms."
        )


def completed(host: Host, workflow: str) -> int:
    first_page = f"/runs?workflowId={workflow}&status=completed"
    page = host.call("GET", first_page)
    count = len(page["runs"])
    while cursor := page.get("nextCursor"):
        page = host.call("GET", f"{first_page}&cursor={cursor}")
        count += len(page["runs"])
    return count


def story(watch: Watch, services: BusyServices, auditor: Auditor, runs: int) -> None:
    host, records = watch.host, len(services.records)
    print(f"1. {runs:,} runs each fetch a report of 1 MB, and call an auditor that hangs.")
    for number in range(runs):
        inputs = {"name": f"report-{number}"}
        host.call("POST", "/runs", {"workflowId": "archive_report", "inputs": inputs})
    watch.until(lambda: len(auditor.asked_about), runs, "runs wait for the auditor")

    print(f"2. The sync starts on {records:,} records of 2 KB.")
    host.call("POST", "/runs", {"workflowId": "nightly_sync", "inputs": {"day": "2030-01-31"}})
    watch.until(lambda: len(services.mirror), records // 2, "records copied")
    services.half_way.wait(PATIENCE_SECONDS)

    print("3. kill -9, and a new host on the same database.")
    watch.look()
    host.restart()
    services.go_on.set()
    watch.until(lambda: len(services.mirror), records, "records copied")
    watch.until(lambda: completed(host, "nightly_sync"), 1, "sync completed")

    print("4. The auditor answers at last, and the runs archive their reports.")
    auditor.is_back.set()
    watch.until(lambda: len(services.archived_intact), runs, "reports archived")
    watch.until(lambda: completed(host, "archive_report"), runs, "runs completed")


def verdict(watch: Watch, services: BusyServices, runs: int) -> None:
    records, reports = services.records_intact(), sum(services.archived_intact.values())
    ended = sum(completed(watch.host, workflow) for workflow in ["nightly_sync", "archive_report"])
    print(
        f"Records intact: {records:,} of {len(services.records):,}. "
        f"Reports intact: {reports:,} of {runs:,}. Runs completed: {ended:,} of {runs + 1:,}."
    )
    print(watch.summary())
    if (records, reports, ended) != (len(services.records), runs, runs + 1):
        sys.exit("something was lost or changed")
    if watch.peak > BUDGET_MEBIBYTES:
        sys.exit("the host passed its budget")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=50_000, help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=300, help="default: %(default)s")
    arguments = parse_with_binary(parser)
    if not (1 <= arguments.records <= 100_000 and 0 <= arguments.runs <= 1000):
        parser.error("--records takes 1 to 100000, and --runs 0 to 1000")
    with (
        tempfile.TemporaryDirectory() as directory,
        serving(BusyServices(arguments.records)) as services,
        serving(Auditor()) as auditor,
        # In a process of its own, with its API, where the services' threads hold up neither.
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as timer,
    ):
        host = Host(arguments.binary, directory)
        try:
            urls = {"API_URL": services.url, "AUDITOR_URL": auditor.url}
            urls["SHOP_URL"] = timer.submit(healthy_api).result()
            host.set_all("vars", {**services.addresses(), **urls})
            host.set_all("secrets", services.secrets())
            sync = Path(__file__).with_name("nightly_sync.yaml")
            host.register(sync.stem, sync.read_bytes())
            host.register("archive_report", ARCHIVE_REPORT)
            host.register("small", SMALL)
            watch = Watch(host, timer)
            story(watch, services, auditor, arguments.runs)
            verdict(watch, services, arguments.runs)
        finally:
            host.kill()


if __name__ == "__main__":
    main()
