"""A real host and the example's shop, each on a free loopback port."""

import os
import threading
from pathlib import Path

import pytest
from openwop_client import OpenwopClient
from shop import Shop
from story import WORKFLOW, Host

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
def shop():
    with Shop() as shop:
        threading.Thread(target=shop.serve_forever, args=[0.01], daemon=True).start()
        yield shop
        shop.shutdown()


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
