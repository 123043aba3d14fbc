"""Kills and restarts a node, or the database, while a workload runs."""

import time

from .processes import Node, Postgres
from .workload import Workload


def cycle(workload: Workload) -> None:
    postgres = workload.deployment.postgres
    workload.wait_for_progress()
    if postgres and workload.rng.random() < 0.3:
        kill_database(workload, postgres)
    else:
        kill_node(workload, workload.rng.choice(workload.deployment.nodes))


def kill_node(workload: Workload, node: Node) -> None:
    node.kill()
    workload.ledger.count("node kills")
    if workload.rng.random() < 0.1:
        node.spawn()
        time.sleep(workload.rng.uniform(0, 0.03))
        node.kill()
        workload.ledger.count("further kills during start-up")
    node.start()


def kill_database(workload: Workload, postgres: Postgres) -> None:
    postgres.kill()
    workload.ledger.count("database kills")
    postgres.start()
