from typing import Any

from config.client.remote import check_failures as twin
from config.management.twin import TwinCommand
from config.operations.checking import check_failures


class Command(TwinCommand):
    help = twin.__doc__

    def handle(self, *args: Any, **options: Any) -> None:
        self.announce()
        check_failures(self.terminal(), "the command line")
