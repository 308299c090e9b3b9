"""Sets up the demo's installation and its past, in one process. The last line printed is an API token."""

import os
from datetime import UTC, datetime, timedelta
from io import StringIO

import django
from django.core.management import call_command

from config.demo.clock import Clock
from config.demo.story import ADMIN, CONFIGURATION, DAYS_OF_RUNS


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    django.setup()
    from config.demo.weeks import Weeks  # it needs Django set up

    call_command("migrate", verbosity=0)
    clock, now = Clock(), datetime.now(UTC)
    clock.set(now - timedelta(days=DAYS_OF_RUNS + 1))
    call_command("apply", str(CONFIGURATION), stderr=StringIO())  # without its remark on where the data is
    call_command("createsuperuser", "--noinput", "--email", ADMIN)
    Weeks(clock, now).live()
    call_command("create_token", "demo", "--role", "admin")


if __name__ == "__main__":
    main()
