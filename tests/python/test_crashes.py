"""The short form of `scripts/crash-test`, and the proof that it notices a loss."""

import shutil
import subprocess
from pathlib import Path

from crashes import nemesis
from crashes.ledger import ViolationKind
from crashes.processes import on_postgres, on_sqlite
from crashes.workload import Workload

SCRIPT = Path(__file__).parents[2] / "scripts" / "crash-test"


def test_kills_on_sqlite_break_no_invariant(binary):
    command = [SCRIPT, binary, "--cycles", "12", "--seed", "1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = (line.split(maxsplit=1) for line in done.stdout.splitlines()[1:])
    figures = {name: int(figure.replace(",", "")) for figure, name in rows}
    assert (figures["node kills"], figures["violations"]) == (12, 0)
    assert all(figures[name] for name in ["runs", "calls", "deliveries", "streams resumed"])


def test_kills_of_nodes_and_of_postgresql_break_no_invariant(binary, tmp_path):
    with on_postgres(binary, tmp_path) as cluster, Workload(cluster, seed=1) as workload:
        for node in cluster.nodes:
            workload.wait_for_progress()
            nemesis.kill_node(workload, node)
        workload.wait_for_progress()
        nemesis.kill_database(workload, cluster.postgres)
        workload.wait_for_progress()
        report = workload.finish()
    assert report.violations == []


def test_an_older_copy_of_the_database_is_noticed(binary, tmp_path):
    live, older = tmp_path / "live", tmp_path / "older"
    live.mkdir()
    with on_sqlite(binary, live) as deployment, Workload(deployment, seed=1) as workload:
        [node] = deployment.nodes
        node.kill()
        shutil.copytree(live, older)
        node.start()
        workload.wait_for_progress(changes=20)
        node.kill()
        shutil.rmtree(live)
        older.rename(live)
        node.start()
        report = workload.finish(timeout=0.5)
    assert {ViolationKind.LOST, ViolationKind.CURSOR} <= {
        violation.kind for violation in report.violations
    }
