from celery import shared_task
from django.utils import timezone

from alerts.overview.tally import keep_tally
from deliveries.wake import OneAtATime

_keep_tally = OneAtATime(lambda: keep_tally(timezone.now()))


@shared_task(name="tocsin.tally")
def tally() -> None:
    _keep_tally()
