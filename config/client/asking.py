"""What the commands share that ask the API: their options, and how they show an answer."""

from __future__ import annotations

import json
from argparse import ArgumentParser, ArgumentTypeError
from datetime import datetime

from config.client.commands import COMMANDS
from config.client.terminal import plain, typed
from config.client.words import help_layout, say

_WHERE = "It acts on TOCSIN_URL with TOCSIN_TOKEN, or without them on this machine's installation."


def command_parser(name: str, usage: str | None = None) -> ArgumentParser:
    parser = ArgumentParser(
        f"tocsin {name}", usage, COMMANDS[name].summary, _WHERE, formatter_class=help_layout
    )
    parser.register("type", None, typed)
    parser.add_argument("--json", action="store_true", help="print the API's answer")
    return parser


def incident_id(text: str) -> int:
    digits = text.removeprefix("#")
    if not (digits.isascii() and digits.isdigit()):
        raise ArgumentTypeError(f"{plain(text)} is not a number, as `tocsin status` lists them")
    return int(digits)


def print_json(answer: object) -> None:
    print(json.dumps(answer, indent=2))


def print_outcome(answer: dict[str, object], sentence: str, as_json: bool) -> None:
    if as_json:
        print_json(answer)
    else:
        print(plain(sentence))
    pass_on_warning(answer)


def pass_on_warning(answer: dict[str, object]) -> None:
    if warning := answer.get("warning"):
        say(plain(str(warning)))


def moment(text: str) -> datetime:
    return datetime.fromisoformat(text.replace("Z", "+00:00"))  # Python 3.9 reads no Z


def local_time(text: str) -> str:
    try:
        return f"{moment(text).astimezone():%a %Y-%m-%d %H:%M %Z}"
    except (OverflowError, ValueError):  # at the end of the calendar
        return text
