"""Injects disk and clock faults into a process, through the switches of `preload.c`."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .processes import database_directory, eventually

SOURCE = Path(__file__).parents[3] / "crates/throughline-testbed/src/preload.c"


class FaultInjector:
    """It affects each process that is started with its `variables` in the environment."""

    def __init__(self) -> None:
        self.directory = database_directory()
        library = self.directory / "preload.so"
        flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror"]
        subprocess.run([os.environ.get("CC", "cc"), *flags, "-o", library, SOURCE], check=True)
        library.chmod(0o755)
        self.variables = {"LD_PRELOAD": str(library), "PRELOAD_SWITCHES": str(self.directory)}

    def close(self) -> None:
        shutil.rmtree(self.directory)

    def set(self, switch: str, value: object = "on") -> None:
        environment_for = self.directory / f"{switch}.next"
        environment_for.symlink_to(str(value))
        environment_for.replace(self.directory / switch)

    def is_on(self, switch: str) -> bool:
        return (self.directory / switch).is_symlink()

    def clear(self, *switches: str) -> None:
        for switch in switches:
            (self.directory / switch).unlink(missing_ok=True)

    @contextmanager
    def switched_on(self, switch: str) -> Iterator[None]:
        self.set(switch)
        try:
            yield
        finally:
            self.clear(switch)

    @contextmanager
    def holding_the_sync_of(self, text: str) -> Iterator[None]:
        self.clear("written", "held")
        self.set("hold", text)
        try:
            yield
        finally:
            self.clear("hold", "written")

    def wait_until_held(self) -> None:
        if not eventually(lambda: self.is_on("held")):
            raise TimeoutError("the text was never written and synced")
