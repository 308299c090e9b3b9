"""What the reporting commands tell their user."""

import os
import sys
from argparse import HelpFormatter
from contextlib import suppress

SEVERITIES = ("critical", "warning", "info")  # the worst first
WHERE_TO = "The server is TOCSIN_URL and the token TOCSIN_TOKEN, from the environment or a .env file."
ENVIRONMENT_HELP = "such as ci, kept apart from production (default: TOCSIN_ENVIRONMENT, or production)"


def help_layout(prog: str) -> HelpFormatter:
    return HelpFormatter(prog, width=80)  # to find the width, argparse would load shutil at every start


def say(line: str) -> None:
    # Unbuffered: a line stuck in sys.stderr's buffer would change the exit status to 120.
    if sys.stderr is not None:
        with suppress(OSError):
            os.write(sys.stderr.fileno(), f"tocsin: {line}\n".encode(errors="replace"))
