"""The `tocsin` program."""

import os
import sys

from config.client.dispatch import run_if_client_command


def main() -> None:
    if (status := run_if_client_command(sys.argv[1:])) is not None:
        sys.exit(status)

    command = sys.argv[1]
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import CommandError

    from config.installation import refuse_before_any_file, refuse_foreign_packages

    refuse_foreign_packages()
    from config.management.utility import Utility

    try:
        refuse_before_any_file(command, sys.argv[2:])
        Utility(["tocsin", *sys.argv[1:]]).execute()
    except (ImproperlyConfigured, CommandError) as error:
        sys.exit(str(error))
