from argparse import ArgumentParser
from typing import Any

from config.client.remote import import_runs as twin
from config.management.twin import TwinCommand
from config.operations.importing import import_runs


class Command(TwinCommand):
    help = twin.__doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        twin.add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        self.announce()
        with self.terminal() as terminal:
            import_runs(terminal, options["file"], options)
