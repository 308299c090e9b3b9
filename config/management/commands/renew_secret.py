from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from channels.configure import configure, stored_settings
from channels.models import Channel
from config.file.problems import unknown
from config.management.base import DatabaseCommand
from deliveries.db.sql import writing
from deliveries.outbox import channel_changed


class Command(DatabaseCommand):
    help = "Give a webhook a new signing secret, and print it. The old one stops working at once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("channel", help="the Webhook channel's name")

    def handle(self, *args: Any, channel: str, **options: Any) -> None:
        with writing():
            channels = Channel.objects.in_bulk(field_name="name")
            if channel not in channels:
                raise CommandError(unknown("channel", channel, channels))
            row = channels[channel]
            renewable = row.provider.settings_class.generated_fields
            if not renewable:
                raise CommandError(
                    f'"{channel}" is a {row.provider.label} channel, and has no generated secret.'
                )
            if (settings := stored_settings(row)) is None:
                raise CommandError(f'No key in TOCSIN_ENCRYPTION_KEYS opens the settings of "{channel}".')
            change = configure(row, settings.model_dump(exclude=set(renewable)), renew=renewable)
            row.save()
            channel_changed(row)
        self.stdout.write("\n".join(change.generated.values()))
