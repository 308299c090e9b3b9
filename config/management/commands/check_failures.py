import time
from datetime import timedelta
from typing import Any

from django.db.models import Max
from django.template.defaultfilters import pluralize
from django.utils import timezone

from alerts.routing.check import run_check
from config.management.base import DatabaseCommand
from deliveries.backlog import awaits_first_attempt
from deliveries.courier import Courier
from deliveries.models import LogEntry

# A channel that has asked for a longer pause is left to the workers.
LONGEST_PAUSE = timedelta(seconds=15)
LINES_SHOWN = 50


class Command(DatabaseCommand):
    help = "Run one failure check now, wait for each message's first attempt, and print a summary."

    def handle(self, *args: Any, **options: Any) -> None:
        logged_before = LogEntry.objects.aggregate(last=Max("id"))["last"] or 0
        check = run_check("the command line")

        def all_tried() -> bool:
            return not awaits_first_attempt(check.at, timezone.now() + LONGEST_PAUSE)

        # A server's workers may take some of the messages; leases keep either side from repeating one.
        courier = Courier()
        while not all_tried():
            courier.run(horizon=timedelta(), done=all_tried)
            time.sleep(0.1)

        entries = LogEntry.objects.filter(id__gt=logged_before).order_by("id")
        statuses = list(entries.values_list("status", flat=True))
        counts = [
            f"{statuses.count(status)} {status}" for status in LogEntry.Status.values if status in statuses
        ]
        self.stdout.write(
            f"{check.new_alerts} new alert{pluralize(check.new_alerts)}, {check.undelivered} taken up again. "
            f"Messages: {', '.join(counts) or 'nothing to send'}."
        )
        for entry in entries.defer("content")[:LINES_SHOWN]:
            destination = " ".join(filter(None, (entry.channel_name, entry.recipient)))
            details = " | ".join(filter(None, (destination, entry.subject, entry.reason)))
            self.stdout.write(f"  {entry.get_status_display():<10}{details}")
        if len(statuses) > LINES_SHOWN:
            self.stdout.write(f"  and {len(statuses) - LINES_SHOWN} more in the execution log")
