"""Every command of the `tocsin` program, by who uses it."""

from __future__ import annotations

from typing import NamedTuple


class Command(NamedTuple):
    summary: str
    # The module of this package that has `main(arguments) -> int`. None leaves the command to Django.
    module: str | None = None
    # The module has `main(arguments, server)`, and without another server Django's namesake runs.
    only_remote: bool = False


GROUPS = {
    "For jobs": {
        "run": Command("Run a command, and report its start, its end and its error.", "run"),
        "report_dbt": Command("Report a dbt invocation from its artifacts.", "report_dbt"),
    },
    "For whoever is on call": {
        "explain": Command("Say why someone was or was not told.", "remote.explain", only_remote=True),
    },
    "For whoever configures Tocsin": {
        "apply": Command("Make the configuration match a YAML file.", "remote.apply", only_remote=True),
        "export": Command(
            "Print the configuration as a file for `apply`.", "remote.export", only_remote=True
        ),
        "import_crontab": Command("Print the workflows and schedules of a crontab.", "import_crontab"),
        "import_runs": Command(
            "Load runs from a CSV or JSON Lines file.", "remote.import_runs", only_remote=True
        ),
        "check_failures": Command("Run one failure check now.", "remote.check_failures", only_remote=True),
        "simulate": Command("List the smart alerts that a file of values would fire."),
    },
    "For whoever runs the server": {
        "serve": Command("Migrate, then serve."),
        "demo": Command("Start a throw-away Tocsin with sample workflows.", "demo"),
        "doctor": Command("Check the installation, with a fix for each fault."),
        "setup_link": Command("Print the link that creates the first administrator."),
        "create_token": Command("Print a new API token."),
        "renew_secret": Command("Give a webhook a new signing secret."),
        "rotate_key": Command("Change the encryption key."),
        "backup": Command("Write the whole database to one file."),
        "restore": Command("Load a backup into an empty database."),
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}
