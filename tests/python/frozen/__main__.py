"""Freezes a database of each kind whose schema version has none yet."""

import argparse
import shutil
import tempfile
from pathlib import Path

from .environment import FILES
from .freezing import DATABASES, freeze

parser = argparse.ArgumentParser(prog="scripts/freeze", description=__doc__)
parser.add_argument("binary", help="such as target/debug/throughline")
binary = shutil.which(parser.parse_args().binary)
if binary is None:
    parser.error("cannot run that binary; build it with `cargo build`")

DATABASES.mkdir(exist_ok=True)
for kind in FILES:
    with tempfile.TemporaryDirectory() as scratch:
        frozen = freeze(binary, kind, Path(scratch))
        if (DATABASES / frozen.name).exists():
            print(f"{frozen.name} is frozen already, and stays as it is")
        else:
            print(f"froze {shutil.move(frozen, DATABASES)}")
