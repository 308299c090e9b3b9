from celery import shared_task

from alerts.sources.apps import POLL_TASK
from alerts.sources.polling import start_due_polls


@shared_task(name=POLL_TASK)
def poll_sources() -> None:
    start_due_polls()
