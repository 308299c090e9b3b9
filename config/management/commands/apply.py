import os
from argparse import ArgumentParser
from typing import Any

from config.client.remote import apply as twin
from config.file.problems import ConfigurationError
from config.file.rights import anything
from config.management.twin import TwinCommand
from config.operations.applying import apply_file


class Command(TwinCommand):
    help = twin.__doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        twin.add_arguments(parser)

    def handle(self, *args: Any, file: str, dry_run: bool, prune: bool, **options: Any) -> None:
        self.announce()
        try:
            report = apply_file(twin.read_file(file), os.environ, anything, dry_run=dry_run, prune=prune)
        except ConfigurationError as refusal:
            raise twin.refused(file, [fault._asdict() for fault in refusal.problems], os.environ) from None
        self.stdout.write(report.printed(markdown=options["markdown"]), ending="")
