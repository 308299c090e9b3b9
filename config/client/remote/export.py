"""Print the configuration as a file for `apply`, with secrets as ${NAME}."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from argparse import ArgumentParser
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from config.client.commands import HAS_SERVER
from config.client.remote.terminal import acting_on, print_error
from config.client.server import Server


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--schema", action="store_true", help="print the file's JSON Schema instead")


def parser() -> ArgumentParser:
    add_arguments(made := ArgumentParser("tocsin export", description=__doc__))
    return made


def main(arguments: list[str], server: Server) -> int:
    wants_schema = parser().parse_args(arguments).schema
    if wants_schema and HAS_SERVER:
        return _print_own_schema()
    print_error(acting_on(server.address))
    if wants_schema:
        print(json.dumps(server.call("GET", "/configuration/schema"), indent=2, ensure_ascii=False))
        return 0
    answer = server.call("GET", "/configuration", timeout=timedelta(minutes=5))
    if answer["left_out"]:
        print_error(f"Left out, as only an admin token may see them: {', '.join(answer['left_out'])}.")
    sys.stdout.write(answer["text"])
    return 0


def _print_own_schema() -> int:
    """It takes no token. Django's settings make a data folder, and this folder may have a `config` too."""
    with TemporaryDirectory() as home:
        return subprocess.call(
            [sys.executable, "-m", "config", "export", "--schema"],
            env={**os.environ, "TOCSIN_URL": "", "TOCSIN_HOME": home},
            cwd=Path(__file__).parents[3],
        )
