"""One cycle of harm, for each kind of deployment."""

import time

from .processes import Node, Postgres
from .trial import Trial


def cycle(trial: Trial) -> None:
    postgres = trial.deployment.postgres
    trial.work_a_while()
    if postgres and trial.dice.random() < 0.3:
        kill_database(trial, postgres)
    else:
        kill_node(trial, trial.dice.choice(trial.deployment.nodes))


def kill_node(trial: Trial, node: Node) -> None:
    node.kill()
    trial.ledger.count("node kills")
    if trial.dice.random() < 0.1:
        node.spawn()
        time.sleep(trial.dice.uniform(0, 0.03))
        node.kill()
        trial.ledger.count("further kills during start-up")
    node.start()


def kill_database(trial: Trial, postgres: Postgres) -> None:
    postgres.kill()
    trial.ledger.count("database kills")
    postgres.start()
