from argparse import ArgumentParser
from typing import Any

from config.file.exporting import export
from config.file.schema import json_schema
from config.management.base import DatabaseCommand


class Command(DatabaseCommand):
    help = "Print the configuration as a file for `apply`, with secrets as ${NAME}."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--schema", action="store_true", help="print the file's JSON Schema instead")

    def execute(self, *args: Any, **options: Any) -> str | None:
        self.needs_database = not options["schema"]
        return super().execute(*args, **options)

    def handle(self, *args: Any, schema: bool, **options: Any) -> None:
        self.stdout.write(json_schema() if schema else export(), ending="")
