from typing import Any

from django.core.management import BaseCommand, CommandError

from config.doctor import Grade, examine
from config.logs import scrub


class Command(BaseCommand):
    help = (
        "Check the database, broker, workers, tasks, settings, clock, mail and base URL, with a fix for each."
    )
    requires_system_checks: Any = []

    def handle(self, *args: Any, **options: Any) -> None:
        failed = []
        for part, result in examine():
            self.stdout.write(f"{result.verdict:<5} {part:<10} {scrub(result.text, keep_paths=True)}")
            if result.fix:
                self.stdout.write(f"{'':<16} Fix: {result.fix}")
            if result.verdict is Grade.FAILED:
                failed.append(part)
        if failed:
            raise CommandError(f"Not working: {', '.join(failed)}.")
