"""`tocsin status` and `tocsin on_call`: what is broken, and whose turn it is."""

from __future__ import annotations

import time
from typing import Any

from config.client.asking import command_parser, local_time, moment, print_json
from config.client.failure import SOMETHING_IS_OPEN
from config.client.place import read
from config.client.progress import Progress
from config.client.server import Server
from config.client.terminal import plain, table
from config.client.words import SEVERITIES

PAGE = 1_000
_STATES = ["open", "acknowledged"]
_UNITS = {"d": 86_400, "h": 3_600, "m": 60}


def status(arguments: list[str]) -> int:
    parser = command_parser("status")
    parser.add_argument("--owner", action="append", help="only this person's or team's; it may be repeated")
    parser.add_argument("--environment", help="such as ci (default: production)")
    parser.add_argument(
        "--check",
        action="store_true",
        help=f"exit with {SOMETHING_IS_OPEN} if an incident is open and nobody has acknowledged it",
    )
    options = parser.parse_args(arguments)
    query = {"owner": options.owner, "environment": options.environment}
    address, incidents, turns = read(
        lambda server: (server.address, _incidents(server, query), server.call("GET", "/on-call")["items"])
    )
    waiting = sum(incident["state"] == "open" for incident in incidents)
    if options.json:
        print_json({"incidents": incidents, "on_call": turns})
    else:
        print(plain(f"{waiting:,} open and {len(incidents) - waiting:,} acknowledged, on {address}"))
        if incidents:
            header = ("ID", "STATE", "SEVERITY", "AGE", "ALERTS", "WHO", "INCIDENT")
            print(f"\n{table(header, [_row(incident) for incident in incidents])}")
        if turns:
            print(f"\n{_turns(turns)}")
    return SOMETHING_IS_OPEN if options.check and waiting else 0


def on_call(arguments: list[str]) -> int:
    parser = command_parser("on_call")
    parser.add_argument("--at", metavar="TIME", help="such as 2027-01-09T08:00:00Z (default: now)")
    options = parser.parse_args(arguments)
    answer = read(lambda server: server.call("GET", "/on-call", query={"at": options.at}))
    turns = answer["items"]
    if options.json:
        print_json(answer)
    else:
        print(_turns(turns) if turns else "There is no rotation.")
    return 0


def _incidents(server: Server, query: dict[str, Any]) -> list[dict[str, Any]]:
    """The most urgent first, and then the newest."""
    found: list[dict[str, Any]] = []
    query = {**query, "state": _STATES, "limit": PAGE}
    with Progress("Reading incidents") as progress:
        while True:
            page = server.call("GET", "/incidents", query=query)
            found += page["items"]
            progress.advance(len(page["items"]))
            if not page["next"]:
                break
            query["cursor"] = page["next"]
    return sorted(found, key=lambda one: (_STATES.index(one["state"]), SEVERITIES.index(one["severity"])))


def _row(incident: dict[str, Any]) -> tuple[object, ...]:
    seconds = time.time() - moment(incident["opened_at"]).timestamp()
    age = next((f"{seconds // size:.0f}{unit}" for unit, size in _UNITS.items() if seconds >= size), "<1m")
    who = incident["assignee"] or (incident["acknowledged_by"] if incident["state"] != "open" else "")
    followers = f" (+{incident['follower_count']:,} following)" if incident["follower_count"] else ""
    what = ": ".join(filter(None, (incident["title"] + followers, incident["summary"])))
    return incident["id"], incident["state"], incident["severity"], age, incident["alert_count"], who, what


def _turns(turns: list[dict[str, Any]]) -> str:
    rows = [
        (turn["rotation"], local_time(turn["until"]) if turn["until"] else "", _people(turn))
        for turn in turns
    ]
    return table(("ROTATION", "UNTIL", "ON CALL"), rows)


def _people(turn: dict[str, Any]) -> str:
    instead = f"; alerts go to {', '.join(turn['alerts_go_to'])}" if turn["alerts_go_to"] else ""
    return ", ".join(turn["people"]) or f"nobody{instead}"
