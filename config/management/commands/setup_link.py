from typing import Any

from django.conf import settings
from django.core.management import CommandError

from alerts.accounts.first_admin import administrator_exists, setup_link
from config.management.base import DatabaseCommand


class Command(DatabaseCommand):
    help = "Print the link that creates the first administrator."

    def handle(self, *args: Any, **options: Any) -> None:
        if administrator_exists():
            advice = "`tocsin changepassword EMAIL` sets a password"
            raise CommandError(
                f"An administrator exists. {advice if settings.PASSWORDS else 'They use single sign-on'}."
            )
        self.stdout.write(setup_link())
