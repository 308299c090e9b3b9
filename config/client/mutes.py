"""`tocsin mute` and `tocsin unmute`."""

from __future__ import annotations

import os
import shlex
from contextlib import suppress
from datetime import timedelta
from threading import Event, Thread
from typing import Any

from config.client.asking import command_parser, local_time, pass_on_warning, print_outcome
from config.client.failure import CommandFailedError
from config.client.job import Job
from config.client.place import chosen_server
from config.client.server import RefusedError, Server
from config.client.signals import end_as
from config.client.terminal import plain
from config.client.words import say

# Around a command, a mute without `--for` is renewed, so that it outlives a killed wrapper only this long.
LEASE = "5m"
RENEW_EVERY = timedelta(minutes=1)
PATIENCE = timedelta(seconds=10)


def mute(arguments: list[str]) -> int:
    parser = command_parser(
        "mute", "%(prog)s PATTERN... --for DURATION --reason REASON [options] [-- COMMAND...]"
    )
    parser.add_argument("assets", metavar="PATTERN", nargs="*", help="a name, or a pattern such as 'load_*'")
    parser.add_argument(
        "--for",
        dest="length",
        metavar="DURATION",
        help="such as 2h. With a command it is optional, and the longest that the mute may last",
    )
    parser.add_argument("--reason", required=True, help="shown to whoever asks why they were not told")
    parser.add_argument("--name", help="for `tocsin unmute` (default: after what it covers)")
    parser.add_argument("--owner", dest="owners", metavar="OWNER", action="append", help="mute by owner")
    parser.add_argument("--tag", dest="tags", metavar="TAG", action="append", help="mute by tag")
    parser.add_argument(
        "--skip-runs", action="store_true", help="a run that is due meanwhile is not asked for afterwards"
    )
    split = arguments.index("--") if "--" in arguments else len(arguments)
    options, command = parser.parse_intermixed_args(arguments[:split]), arguments[split + 1 :]
    if split < len(arguments) and not command:
        parser.error("there is no command after --")
    if not (options.assets or options.owners or options.tags):
        parser.error("name what to mute: a PATTERN, --owner or --tag")
    if options.length is None and not command:
        parser.error("say how long with --for, or put a command after --")
    if options.json and command:
        parser.error("--json cannot be used with a command, which has the output to itself")

    environment = dict(os.environ)  # before a local installation's settings add its secrets
    server = chosen_server()
    body = {
        name: value
        for name in ("name", "reason", "assets", "owners", "tags", "skip_runs")
        if (value := vars(options)[name])
    }
    made = server.call("POST", "/mutes", {**body, "for": LEASE if options.length is None else options.length})
    if command:
        return _mute_around(command, environment, server, made, renews=options.length is None)
    undo = f"tocsin unmute {shlex.quote(made['name'])}"
    sentence = f"Muted until {local_time(made['end'])}, on {server.address}. To end it sooner: {undo}"
    print_outcome(made, sentence, options.json)
    return 0


def unmute(arguments: list[str]) -> int:
    parser = command_parser("unmute")
    parser.add_argument("name", metavar="NAME", help="as `tocsin mute` printed it")
    options = parser.parse_args(arguments)
    server = chosen_server()
    ended = server.call("POST", "/mutes/end", {"name": options.name})
    print_outcome(ended, f'The mute "{ended["name"]}" has ended, on {server.address}', options.json)
    return 0


def _mute_around(
    command: list[str], environment: dict[str, str], server: Server, made: dict[str, Any], renews: bool
) -> int:
    named = {"name": made["name"], "id": made["id"]}
    say(plain(f'The mute "{made["name"]}" holds while the command runs, on {server.address}'))
    pass_on_warning(made)
    job, finished = Job(command, environment, watch_output=False), Event()
    if renews:
        Thread(target=_renew, args=(server, named, finished), daemon=True).start()
    outcome = job.wait()
    finished.set()
    if outcome.unprinted:
        say(outcome.error)
    try:
        server.call("POST", "/mutes/end", named, timeout=PATIENCE)
    except CommandFailedError as error:
        when = f"within {LEASE}" if renews else f"at {local_time(made['end'])}"
        say(plain(f"The mute could not be ended: {error}. It ends by itself {when}."))
    return end_as(outcome.returncode)


def _renew(server: Server, named: dict[str, Any], finished: Event) -> None:
    while not finished.wait(RENEW_EVERY.total_seconds()):
        with suppress(CommandFailedError):  # the deploy may be restarting the server itself
            try:
                server.call("POST", "/mutes/extend", {**named, "for": LEASE}, timeout=PATIENCE)
            except RefusedError as error:
                if not finished.is_set():
                    say(plain(f"{error}. The command goes on without it."))
                return
