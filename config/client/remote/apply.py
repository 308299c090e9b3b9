"""Make the configuration match a YAML file."""

from __future__ import annotations

import codecs
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from config.client.environment import client_settings
from config.client.failure import CommandFailedError
from config.client.progress import Progress
from config.client.remote.terminal import acting_on, print_error
from config.client.remote.variables import names_in, names_outside_comments, suggestion
from config.client.server import RefusedError, Server

MAX_BYTES = 20 * 1024 * 1024
MAX_PROBLEMS = 200
TOO_LARGE = f"The file is larger than {MAX_BYTES // 2**20} MB."
_PATIENCE = timedelta(minutes=15)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="the YAML file, or - for standard input")
    parser.add_argument(
        "--dry-run", action="store_true", help="print the changes and their backtest, and make none"
    )
    parser.add_argument(
        "--prune", action="store_true", help="in each section of the file, delete what it does not list"
    )
    parser.add_argument("--markdown", action="store_true", help="print them as a comment for a pull request")


def parser() -> ArgumentParser:
    add_arguments(made := ArgumentParser("tocsin apply", description=__doc__))
    return made


def main(arguments: list[str], server: Server) -> int:
    options = vars(parser().parse_args(arguments))
    file = options.pop("file")
    print_error(acting_on(server.address))
    text = _as_text(read_file(file))
    environment = client_settings()
    try:
        with Progress("Waiting for the server"):
            variables = {name: environment[name] for name in _to_send(text, environment, server)}
            body = {"text": text, "variables": variables, **options}
            answer = server.call("POST", "/configuration", body, timeout=_PATIENCE)
    except RefusedError as refusal:
        if isinstance(refusal.detail, list) and all(fault.get("line") for fault in refusal.detail):
            raise refused(file, refusal.detail, environment) from None
        raise
    sys.stdout.write(answer["output"])
    return 0


def read_file(file: str) -> bytes:
    try:
        with sys.stdin.buffer if file == "-" else Path(file).open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise CommandFailedError(f"Cannot read {file}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise refused(file, [{"line": 1, "message": TOO_LARGE, "variable": ""}], ())
    return content


def refused(file: str, faults: Sequence[Mapping[str, Any]], variables: Iterable[str]) -> CommandFailedError:
    """Each fault has the fields of a `FileProblem`."""
    lines = [
        f"{file}, line {fault['line']}: {fault['message']}"
        + (suggestion(fault["variable"], variables) if fault["variable"] else "")
        for fault in faults[:MAX_PROBLEMS]
    ]
    more = ["There may be more."] if len(lines) == MAX_PROBLEMS else []
    return CommandFailedError("\n".join(["Nothing was changed.", *lines, *more]))


def _as_text(content: bytes) -> str:
    """Bytes that are not text become characters that the server refuses, with their line."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        try:
            return content.decode("utf-16")
        except UnicodeDecodeError:
            pass
    return content.decode(errors="surrogateescape")


def _to_send(text: str, environment: Mapping[str, str], server: Server) -> set[str]:
    """A variable in a comment stays here. The server can take names from the list, and add none."""
    names = names_in(text) & set(environment)
    if not names <= names_outside_comments(text):
        answer = server.call("POST", "/configuration/variables", {"text": text}, timeout=_PATIENCE)
        names &= set(answer["items"])
    return names
