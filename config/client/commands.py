"""Every command of the `tocsin` program, by who uses it."""

from __future__ import annotations

from typing import NamedTuple

# The client that is packed apart has moved under another package, and has none of the server's modules.
PACKAGE = __name__.rpartition(".")[0]  # in an archive, Python 3.9 sets `__package__` too late
HAS_SERVER = PACKAGE == "config.client"


class Command(NamedTuple):
    summary: str
    # The module of this package that has `main(arguments) -> int`. None leaves the command to Django.
    module: str | None = None
    # The module has `main(arguments, server)`, and without another server Django's namesake runs.
    only_remote: bool = False
    function: str = "main"
    needs_server: bool = False

    @property
    def is_in_client(self) -> bool:
        return self.module is not None and not self.needs_server


GROUPS = {
    "For jobs": {
        "run": Command("Run a command, and report its start, its end and its error.", "run"),
        "report_dbt": Command("Report a dbt invocation from its artifacts.", "report_dbt"),
    },
    "For whoever is on call": {
        "status": Command(
            "List open and acknowledged incidents, and who is on call.", "status", function="status"
        ),
        "ack": Command("Say that you are working on an incident.", "incidents", function="ack"),
        "resolve": Command("End an incident.", "incidents", function="resolve"),
        "assign": Command("Give an incident to someone.", "incidents", function="assign"),
        "comment": Command("Add a note to an incident.", "incidents", function="comment"),
        "mute": Command(
            "Send nothing about some assets for a time, or while a command runs.", "mutes", function="mute"
        ),
        "unmute": Command("End a mute.", "mutes", function="unmute"),
        "on_call": Command("Say who is on call.", "status", function="on_call"),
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
        "migrate": Command("Create the database's tables, or upgrade them to this release."),
        "demo": Command("Start a throw-away Tocsin with sample workflows.", "demo", needs_server=True),
        "doctor": Command("Check the installation, with a fix for each fault."),
        "setup_link": Command("Print the link that creates the first administrator."),
        "create_token": Command("Print a new API token."),
        "renew_secret": Command("Give a webhook a new signing secret."),
        "rotate_key": Command("Change the encryption key."),
        "backup": Command("Write the whole database to one file."),
        "restore": Command("Load a backup into an empty database."),
    },
    "For your shell": {
        "completion": Command("Print a script that completes commands and options.", "completion")
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}


def available(commands: dict[str, Command]) -> dict[str, Command]:
    return {name: command for name, command in commands.items() if HAS_SERVER or command.is_in_client}


def overview() -> str:
    lines = ["Usage: tocsin COMMAND [--help]"]
    for heading, group in GROUPS.items():
        if commands := available(group):
            lines += ["", heading, *(f"  {name:<16}{command.summary}" for name, command in commands.items())]
    lines += ["", "TOCSIN_URL and TOCSIN_TOKEN name the server to report to, ask or configure."]
    if HAS_SERVER:
        lines.append("`createsuperuser` and more are listed by `tocsin help --commands`.")
    return "\n".join(lines)
