"""The `tocsin` program."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from config.client.dispatch import run_if_client_command

PACKAGES = ("alerts", "channels", "deliveries", "templates_app")


def main() -> None:
    if (status := run_if_client_command(sys.argv[1:])) is not None:
        sys.exit(status)

    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    refuse_foreign_packages()
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import CommandError

    from config.installation import refuse_before_any_file
    from config.management.utility import Utility

    try:
        refuse_before_any_file(command, sys.argv[2:])
        Utility(["tocsin", *sys.argv[1:]]).execute()
    except (ImproperlyConfigured, CommandError) as error:
        sys.exit(str(error))


def refuse_foreign_packages() -> None:
    """Our package names are common ones; Django Channels, for one, also installs `channels`."""
    root = Path(__file__).resolve().parent.parent
    for name in PACKAGES:
        spec = find_spec(name)
        if spec is None or spec.origin is None or Path(spec.origin).resolve().parent.parent != root:
            found = spec.origin if spec else "nowhere"
            sys.exit(f"The package `{name}` ({found}) is not ours. Give Tocsin its own virtual environment.")
    if find_spec("channels.consumer"):
        sys.exit("Django Channels shares the name `channels`. Give Tocsin its own virtual environment.")
