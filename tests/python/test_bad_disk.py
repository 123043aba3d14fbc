"""A disk that is full or fails, and a database file that is damaged."""

import sqlite3
from contextlib import closing

import pytest
from crashes.client import Client
from crashes.ledger import Ledger
from crashes.processes import eventually, on_sqlite
from crashes.workload import Workload
from crashes.writers import publish

PAGE_BYTES = 4096
NOTE = {"source": "notes", "type": "com.example.note.made"}


@pytest.mark.parametrize(("fault", "cause"), [("full", "disk is full"), ("failing", "I/O error")])
def test_a_bad_disk_gives_503_and_then_the_work_goes_on(binary, tmp_path, faults, fault, cause):
    with on_sqlite(binary, tmp_path, faults.variables) as host, Workload(host, seed=1) as workload:
        client = workload.client
        workload.wait_for_progress()
        with faults.switched_on(fault):
            assert eventually(lambda: workload.ledger.counts["replies of 503"] > 5)
            refusal = client.once("POST", "/api/events", {**NOTE, "data": {"a": "b" * 100_000}})
            assert (refusal.status, refusal.body["error"]) == (503, "service_unavailable")
            assert "retry-after" in refusal.headers
            assert client.once("GET", "/eep/events").body["events"]
        workload.wait_for_progress()
        host.nodes[0].kill()
        host.nodes[0].start()
        assert workload.finish().violations == []
    assert cause in host.nodes[0].log.read_text()


def test_readiness_follows_a_full_disk_with_no_other_traffic(binary, tmp_path, faults):
    with on_sqlite(binary, tmp_path, faults.variables) as host:
        client = Client(host.nodes, Ledger())
        with faults.switched_on("full"):
            assert client.once("POST", "/api/events", NOTE).status == 503
            assert client.once("GET", "/readyz").status == 503
            assert client.once("GET", "/healthz").status == 200
        assert client.once("GET", "/readyz").status == 200


def test_a_start_on_a_full_disk_says_so_and_loses_nothing(binary, tmp_path, faults):
    with on_sqlite(binary, tmp_path, faults.variables) as host:
        [node], client = host.nodes, Client(host.nodes, Ledger())
        ids = publish(client, ["kept"])
        node.kill()
        with faults.switched_on("full"), pytest.raises(RuntimeError, match=r"cannot open.* disk"):
            node.start()
        node.start()
        assert [event["id"] for event in client.get("/eep/events")["events"]] == ids


def overwrite(database, page):
    with database.open("r+b") as file:
        file.seek((page - 1) * PAGE_BYTES)
        file.write(b"\xa5" * PAGE_BYTES)


def corrupt_root_page(name, padding_bytes=0):
    def damage(database):
        with closing(sqlite3.connect(database)) as db:
            db.execute(f"CREATE TABLE padding AS SELECT zeroblob({padding_bytes})")
            query = "SELECT rootpage FROM sqlite_master WHERE name = ?"
            [page] = db.execute(query, [name]).fetchone()
        overwrite(database, page)

    return damage


def refused_untouched(node, directory):
    def contents():
        files = [directory / "throughline.db", directory / "throughline.db-wal"]
        return [file.read_bytes() if file.exists() else b"" for file in files]

    before = contents()
    with pytest.raises(RuntimeError, match=r"throughline\.db: it is damaged \(.+\); restore a"):
        node.start()
    return contents() == before


@pytest.fixture
def stopped(binary, tmp_path):
    """A host that was killed, with some events in the file and a later one in its log."""
    with on_sqlite(binary, tmp_path) as host:
        [node], client = host.nodes, Client(host.nodes, Ledger())
        publish(client, [f"early-{n}" for n in range(100)])
        node.kill()
        checkpoint(tmp_path / "throughline.db")
        node.start()
        publish(client, ["late"])
        node.kill()
        yield node


def checkpoint(database):
    with closing(sqlite3.connect(database)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


DAMAGE = {
    "header": lambda database: overwrite(database, page=1),
    "cut short": lambda database: database.write_bytes(database.read_bytes()[:50_000]),
    "table": corrupt_root_page("log"),
    "index": corrupt_root_page("log_by_source"),
    "table of a large file": corrupt_root_page("log", padding_bytes=17 << 20),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_refused_untouched(stopped, tmp_path, damage):
    checkpoint(tmp_path / "throughline.db")
    DAMAGE[damage](tmp_path / "throughline.db")
    assert refused_untouched(stopped, tmp_path)


@pytest.mark.parametrize("bytes_left", [0, 50_000])
def test_the_log_of_a_damaged_file_is_kept_too(stopped, tmp_path, bytes_left):
    with (tmp_path / "throughline.db").open("r+b") as file:
        file.truncate(bytes_left)
    assert (tmp_path / "throughline.db-wal").stat().st_size > 0
    assert refused_untouched(stopped, tmp_path)
