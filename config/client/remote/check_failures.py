"""Run one failure check now, wait for each message's first attempt, and print a summary."""

from __future__ import annotations

from argparse import ArgumentParser

from config.client.remote.following import follow
from config.client.remote.terminal import acting_on, print_error
from config.client.server import Server


def parser() -> ArgumentParser:
    return ArgumentParser("tocsin check_failures", description=__doc__)


def main(arguments: list[str], server: Server) -> int:
    parser().parse_args(arguments)
    print_error(acting_on(server.address))
    follow(server, "/commands/check_failures", "The check goes on without this command.")
    return 0
