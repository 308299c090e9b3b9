from importlib import import_module
from importlib.metadata import version

from django.core.management import ManagementUtility, get_commands, load_command_class

from alerts.accounts.audit.actor import acting_as
from config.cli import CLIENT_COMMANDS


class Utility(ManagementUtility):
    """Django's command runner, with Tocsin's commands first in its help."""

    def execute(self) -> None:
        if self.argv[1:] in (["--version"], ["version"]):
            print(version("tocsin"))
        else:
            with acting_as(" ".join(["command", *self.argv[1:2]])):
                super().execute()

    def main_help_text(self, commands_only: bool = False) -> str:
        if commands_only:
            return super().main_help_text(commands_only)
        summaries = {
            name: load_command_class(app, name).help
            for name, app in get_commands().items()
            if app == "config"
        }
        for name in CLIENT_COMMANDS:
            summaries[name] = str(import_module(f"config.client.{name}").__doc__).splitlines()[0]
        return "\n".join(
            [
                "Usage: tocsin COMMAND [--help]\n",
                *(f"  {name:<16}{summary}" for name, summary in sorted(summaries.items())),
                "\nDjango's own commands work too; `tocsin help --commands` lists them all.",
            ]
        )
