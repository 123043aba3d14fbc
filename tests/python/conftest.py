"""A real host, the example's shop and a webhook receiver, each on a free loopback port."""

import os
from contextlib import closing
from pathlib import Path

import pytest
from crashes.faults import FaultInjector
from host import Host, serving
from openwop_client import OpenwopClient
from receiver import Receiver
from shop import Shop
from story import WORKFLOW

ROOT = Path(__file__).parents[2]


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
