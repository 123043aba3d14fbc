"""The examples that need a server of their own do what their page says."""

import json
import shlex
import subprocess
import sys
from http import HTTPStatus
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def succeed(*command, typed=""):
    done = subprocess.run(command, input=typed, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done


def run(binary, example, *inputs, typed=""):
    flags = [f"--input={text}" for text in inputs]
    command = [binary, "run", EXAMPLES / example, "--allow-egress", "127.0.0.1", *flags]
    return succeed(*command, typed=typed)


def test_the_story_pays_once_through_two_crashes(binary):
    done = succeed(sys.executable, EXAMPLES / "refund/story.py", binary)
    last_line = done.stdout.splitlines()[-1]
    assert last_line == "Requests to pay: 3. Idempotency keys: 1. Refunds paid: 1."
    assert last_line in (EXAMPLES / "README.md").read_text()
    assert 'run.completed: {"refund_id": "re_1"}' in done.stdout
    assert done.stdout.count("workflow.restored") == 2
    assert done.stderr == ""


def test_the_subscriber_catches_up_as_its_page_shows(binary):
    done = succeed(sys.executable, EXAMPLES / "catch_up/outage.py", binary)
    last_line = done.stdout.splitlines()[-1]
    assert last_line == "Published: 14. Received: 11. Reported as pruned: 3. Unaccounted for: 0."
    assert f"```text\n{done.stdout}```" in (EXAMPLES / "catch_up/README.md").read_text()


def test_the_tour_of_the_jobs_goes_as_its_page_shows(binary):
    done = succeed(sys.executable, EXAMPLES / "jobs/tour.py", binary)
    assert f"```text\n{done.stdout}```" in (EXAMPLES / "jobs/README.md").read_text()
    assert done.stderr == ""


def test_the_sync_under_load_loses_nothing_through_a_crash(binary):
    story = EXAMPLES / "jobs/under_load.py"
    done = succeed(sys.executable, story, binary, "--records=300", "--runs=2")
    assert "kill -9" in done.stdout
    assert "Records intact: 300 of 300. Reports intact: 2 of 2. Runs completed: 3 of 3." in (
        done.stdout
    )
    assert done.stderr == ""


def test_only_the_large_refund_asks(binary, shop):
    large = run(binary, "refund/refund.yaml", f"shop={shop.url}", "order_id=1001", typed="yes\n")
    small = run(binary, "refund/refund.yaml", f"shop={shop.url}", "order_id=1002")
    assert "Refund 250 for order 1001?" in large.stderr
    assert json.loads(small.stdout) == {"refund_id": "re_2"}
    assert [refund["amount"] for refund in shop.ledger.paid()] == [250, 40]


def test_retries_against_the_shop_as_a_command(binary):
    command = [sys.executable, EXAMPLES / "refund/shop.py", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as shop:
        try:
            url = shop.stdout.readline().split()[-1]
            found = run(binary, "retries.yaml", f"shop={url}")
            missing = run(binary, "retries.yaml", f"shop={url}", "item=teapot")
        finally:
            shop.kill()
    assert json.loads(found.stdout) == {"in_stock": 12, "note": None}
    assert found.stderr.count("will be tried again") == 2
    note = "The stock is unknown: the server answered 404 Not Found"
    assert json.loads(missing.stdout) == {"in_stock": None, "note": note}


def test_the_shop_honours_idempotency_keys(shop):
    refund = {"order": "1001", "amount": 250}
    paid = shop.post("/refunds", "a", refund)
    assert shop.post("/refunds", "a", refund) == paid
    assert shop.post("/refunds", "a", {**refund, "amount": 1})[0] == HTTPStatus.UNPROCESSABLE_ENTITY
    assert shop.post("/refunds", None, refund)[0] == HTTPStatus.BAD_REQUEST
    assert shop.get("/refunds") == (HTTPStatus.OK, {"refunds": [paid[1]]})


def test_the_embedded_shop_prints_commands_that_work(binary):
    example = Path(binary).parent / "examples" / "embedded"
    with subprocess.Popen([example], stdout=subprocess.PIPE, text=True) as shop:
        try:
            _, order, read = (shop.stdout.readline() for _ in range(3))
            published = succeed(*shlex.split(order)).stdout.split()[-1]
            [event] = json.loads(succeed(*shlex.split(read)).stdout)["events"]
        finally:
            shop.kill()
    assert (event["id"], event["data"]) == (published, {"total": 120})
