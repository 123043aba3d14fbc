"""The switches of `machine.c`, which gives a process a bad disk and a bad clock."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .processes import database_directory, eventually


class Machine:
    """A process runs on it if it is started with its `variables`."""

    def __init__(self) -> None:
        self.directory = database_directory()
        library = self.directory / "machine.so"
        source = Path(__file__).with_name("machine.c")
        flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror"]
        subprocess.run([os.environ.get("CC", "cc"), *flags, "-o", library, source], check=True)
        library.chmod(0o755)
        self.variables = {"LD_PRELOAD": str(library), "MACHINE_SWITCHES": str(self.directory)}

    def close(self) -> None:
        shutil.rmtree(self.directory)

    def set(self, switch: str, value: object = "on") -> None:
        staged = self.directory / f"{switch}.next"
        staged.symlink_to(str(value))
        staged.replace(self.directory / switch)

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
