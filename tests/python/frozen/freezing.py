"""Freezing a database, and thawing a copy of one."""

import json
import re
import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path

from .environment import FILES, FROZEN_AT, Environment, environment_for
from .work import leave_unfinished

DATABASES = Path(__file__).with_name("databases")
# The sleeps, the retry and the schedule are then due, and no idempotency record has expired.
THAWED_AT = FROZEN_AT + timedelta(hours=2)
# What only some versions of PostgreSQL understand, or what names the one that made the dump.
UNPORTABLE = re.compile(r"^(\\(un)?restrict |SET transaction_timeout|-- Dumped ).*\n", re.MULTILINE)


def freeze(binary: str, kind: str, parent: Path) -> Path:
    """Kills a host in the midst of its work. Returns a new directory, such as `sqlite-1`."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        environment_for(binary, kind, Path(scratch), FROZEN_AT) as env,
    ):
        env.node.start()
        recorded = leave_unfinished(env)
        env.node.kill()
        frozen = parent / f"{kind}-{schema_version(env)}"
        frozen.mkdir(parents=True)
        if env.postgres:
            # A node's lease is in the database's own time, which is today's.
            flags = ["--no-owner", "--exclude-table-data=throughline.nodes"]
            dump = env.run_on_postgres("pg_dump", "--schema=throughline", *flags)
            (frozen / FILES[kind]).write_text(UNPORTABLE.sub("", dump), encoding="utf-8")
        else:
            backup = [binary, "backup", "--db", env.database, str(frozen / FILES[kind])]
            subprocess.run(backup, check=True, stdout=subprocess.DEVNULL)
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in recorded.items())
    (frozen / "told.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return frozen


def schema_version(env: Environment) -> int:
    if env.postgres:
        return int(env.run_on_postgres("psql", "-XAtc", "SELECT version FROM throughline.host"))
    with closing(sqlite3.connect(env.database)) as database:
        return int(database.execute("PRAGMA user_version").fetchone()[0])


@contextmanager
def thawed(binary: str, frozen: Path, scratch: Path) -> Iterator[Environment]:
    kind = frozen.name.partition("-")[0]
    with environment_for(binary, kind, scratch, THAWED_AT) as env:
        if env.postgres:
            env.run_on_postgres("psql", "-X", "-vON_ERROR_STOP=1", f"-f{frozen / FILES[kind]}")
        else:
            shutil.copyfile(frozen / FILES[kind], env.database)
        env.node.start()
        yield env
