"""Say why someone was or was not told of a run, an event or an alert."""

from __future__ import annotations

import sys
from argparse import ArgumentParser

from config.client.remote.terminal import acting_on, print_error
from config.client.server import Server


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("workflow", nargs="?", help="a workflow's name, or a table's")
    parser.add_argument("run", nargs="?", help="the run's id; by default, the latest")
    parser.add_argument("--source", help="the tool that runs the workflow")
    parser.add_argument("--environment", help="by default, production")
    parser.add_argument("--attempt", help="by default, the last")
    parser.add_argument("--alert", help="an alert's number, in place of a workflow")
    parser.add_argument("--event", help="an event's number, in place of a workflow")
    parser.add_argument("--person", help="an email address")
    parser.add_argument("--channel", help="a channel's name")


def parser() -> ArgumentParser:
    add_arguments(made := ArgumentParser("tocsin explain", description=__doc__))
    return made


def main(arguments: list[str], server: Server) -> int:
    question = vars(parser().parse_args(arguments))
    print_error(acting_on(server.address))
    sys.stdout.write(server.call("GET", "/commands/explain", query=question)["output"])
    return 0
