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

from .stage import FILES, FROZEN_AT, Stage, staged
from .work import leave_unfinished

DATABASES = Path(__file__).with_name("databases")
# The sleeps, the retry and the schedule are then due, and no receipt has expired.
THAWED_AT = FROZEN_AT + timedelta(hours=2)
# What only some versions of PostgreSQL understand, or what names the one that made the dump.
UNPORTABLE = re.compile(r"^(\\(un)?restrict |SET transaction_timeout|-- Dumped ).*\n", re.MULTILINE)


def freeze(binary: str, kind: str, shelf: Path) -> Path:
    """Kills a host in the midst of its work. Returns a new directory, such as `sqlite-1`."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        staged(binary, kind, Path(scratch), FROZEN_AT) as stage,
    ):
        stage.node.start()
        told = leave_unfinished(stage)
        stage.node.kill()
        frozen = shelf / f"{kind}-{schema_version(stage)}"
        frozen.mkdir(parents=True)
        if stage.postgres:
            # A node's lease is in the database's own time, which is today's.
            flags = ["--no-owner", "--exclude-table-data=throughline.nodes"]
            dump = stage.run_on_postgres("pg_dump", "--schema=throughline", *flags)
            (frozen / FILES[kind]).write_text(UNPORTABLE.sub("", dump), encoding="utf-8")
        else:
            backup = [binary, "backup", "--db", stage.database, str(frozen / FILES[kind])]
            subprocess.run(backup, check=True, stdout=subprocess.DEVNULL)
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in told.items())
    (frozen / "told.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return frozen


def schema_version(stage: Stage) -> int:
    if stage.postgres:
        return int(stage.run_on_postgres("psql", "-XAtc", "SELECT version FROM throughline.host"))
    with closing(sqlite3.connect(stage.database)) as database:
        return int(database.execute("PRAGMA user_version").fetchone()[0])


@contextmanager
def thawed(binary: str, frozen: Path, scratch: Path) -> Iterator[Stage]:
    kind = frozen.name.partition("-")[0]
    with staged(binary, kind, scratch, THAWED_AT) as stage:
        if stage.postgres:
            stage.run_on_postgres("psql", "-X", "-vON_ERROR_STOP=1", f"-f{frozen / FILES[kind]}")
        else:
            shutil.copyfile(frozen / FILES[kind], stage.database)
        stage.node.start()
        yield stage
