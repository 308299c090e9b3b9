from argparse import ArgumentParser
from typing import Any

from config.client.remote import explain as twin
from config.file.rights import anything
from config.management.twin import TwinCommand
from config.operations.explaining import explanation_text


class Command(TwinCommand):
    help = twin.__doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        twin.add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        self.announce()
        self.stdout.write(explanation_text(options, anything), ending="")
