"""The short form of `scripts/crash-test`, and the proof that it notices a loss."""

import shutil
import subprocess
from pathlib import Path

from crashes import kills
from crashes.ledger import Broken
from crashes.processes import on_postgres, on_sqlite
from crashes.trial import Trial

SCRIPT = Path(__file__).parents[2] / "scripts" / "crash-test"


def test_kills_on_sqlite_break_no_promise(binary):
    command = [SCRIPT, binary, "--cycles", "12", "--seed", "1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = (line.split(maxsplit=1) for line in done.stdout.splitlines()[1:])
    figures = {name: int(figure.replace(",", "")) for figure, name in rows}
    assert (figures["node kills"], figures["violations"]) == (12, 0)
    assert all(figures[name] for name in ["runs", "calls", "deliveries", "streams resumed"])


def test_kills_of_nodes_and_of_postgresql_break_no_promise(binary, tmp_path):
    with on_postgres(binary, tmp_path) as cluster, Trial(cluster, seed=1) as trial:
        for node in cluster.nodes:
            trial.work_a_while()
            kills.kill_node(trial, node)
        trial.work_a_while()
        kills.kill_database(trial, cluster.postgres)
        trial.work_a_while()
        report = trial.finish()
    assert report.violations == []


def test_an_older_copy_of_the_database_is_noticed(binary, tmp_path):
    live, older = tmp_path / "live", tmp_path / "older"
    live.mkdir()
    with on_sqlite(binary, live) as deployment, Trial(deployment, seed=1) as trial:
        [node] = deployment.nodes
        node.kill()
        shutil.copytree(live, older)
        node.start()
        trial.work_a_while(changes=20)
        node.kill()
        shutil.rmtree(live)
        older.rename(live)
        node.start()
        report = trial.finish(patience=0.5)
    assert {Broken.LOST, Broken.CURSOR} <= {violation.broken for violation in report.violations}
