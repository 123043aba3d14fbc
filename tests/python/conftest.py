"""A real host, the example's shop and a webhook receiver on free loopback ports, and a browser."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from browsing import log_in
from crashes.faults import FaultInjector
from host import Host, serving
from openwop_client import OpenwopClient
from playwright.sync_api import expect, sync_playwright
from receiver import Receiver
from shop import Shop
from story import WORKFLOW

ROOT = Path(__file__).parents[2]

expect.set_options(timeout=30_000)


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith("THROUGHLINE_") or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def binary():
    path = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug" / "throughline"
    assert path.exists(), "run `cargo build` first"
    return str(path)


@pytest.fixture
def faults():
    with closing(FaultInjector()) as faults:
        yield faults


@pytest.fixture
def shop():
    with serving(Shop()) as shop:
        yield shop


@pytest.fixture
def receiver():
    with serving(Receiver()) as receiver:
        yield receiver


@pytest.fixture
def host(binary, tmp_path):
    host = Host(binary, str(tmp_path))
    try:
        host.register("refund", WORKFLOW.read_bytes())
        host.register("nap", b"steps: {nap: {type: sleep, for: 1h}}")
        yield host
    finally:
        host.kill()


@pytest.fixture
def client(host):
    return OpenwopClient(host.url, host.key)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "this needs Chromium; on Debian, apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, host):
    """Opens the console in a new profile. A script error or a policy breach fails the test."""
    contexts, faults = [], []

    def note(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def open_page(key=None, url=f"{host.url}/console", **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", note)
        page.goto(url)
        if key:
            log_in(page, key)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
