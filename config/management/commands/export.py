from argparse import ArgumentParser
from typing import Any

from config.client.remote import export as twin
from config.file.exporting import export
from config.file.schema import json_schema
from config.management.twin import TwinCommand


class Command(TwinCommand):
    help = twin.__doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        twin.add_arguments(parser)

    def execute(self, *args: Any, **options: Any) -> str | None:
        self.needs_database = not options["schema"]
        return super().execute(*args, **options)

    def handle(self, *args: Any, schema: bool, **options: Any) -> None:
        if not schema:
            self.announce()
        self.stdout.write(json_schema() if schema else export(), ending="")
