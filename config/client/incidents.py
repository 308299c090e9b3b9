"""`tocsin ack`, `resolve`, `assign` and `comment`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from config.client.asking import command_parser, incident_id, local_time, print_outcome
from config.client.place import chosen_server

_NOTE_HELP = "for the timeline"


def ack(arguments: list[str]) -> int:
    parser = _parser("ack")
    parser.add_argument("--for", dest="length", metavar="DURATION", help="such as 2h (default: 8h)")
    parser.add_argument("--note", help=_NOTE_HELP)
    options = parser.parse_args(arguments)

    def done(incident: dict[str, Any]) -> str:
        until = incident["acknowledged_until"]
        return f"is acknowledged until {local_time(until)}" if until else "is acknowledged"

    return _act(options, "acknowledge", {"for": options.length, "note": options.note}, done)


def resolve(arguments: list[str]) -> int:
    parser = _parser("resolve")
    parser.add_argument("--note", help=_NOTE_HELP)
    options = parser.parse_args(arguments)
    return _act(options, "resolve", {"note": options.note}, lambda _: "is resolved")


def assign(arguments: list[str]) -> int:
    parser = _parser("assign")
    parser.add_argument("person", metavar="PERSON", help='a user, by any of their names, or "" for nobody')
    parser.add_argument("--note", help=_NOTE_HELP)
    options = parser.parse_args(arguments)
    body = {"to": options.person, "note": options.note}
    return _act(options, "assign", body, lambda found: f"is assigned to {found['assignee'] or 'nobody'}")


def comment(arguments: list[str]) -> int:
    parser = _parser("comment")
    parser.add_argument("text", metavar="TEXT", nargs="+")
    options = parser.parse_args(arguments)
    return _act(options, "comments", {"text": " ".join(options.text)}, lambda _: "has your comment")


def _parser(name: str) -> ArgumentParser:
    parser = command_parser(name)
    parser.add_argument("id", metavar="ID", type=incident_id, help="as `tocsin status` lists it")
    return parser


def _act(options: Namespace, route: str, body: dict[str, Any], done: Callable[[dict[str, Any]], str]) -> int:
    server = chosen_server()
    given = {name: value for name, value in body.items() if value is not None}
    incident = server.call("POST", f"/incidents/{options.id}/{route}", given)
    sentence = f"Incident {incident['id']} ({incident['title']}) {done(incident)}, on {server.address}"
    print_outcome(incident, sentence, options.json)
    return 0
