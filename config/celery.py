"""The Celery app: `celery -A config worker` and `celery -A config beat` find it here."""

import os
from typing import Any

from celery import Celery
from celery.signals import setup_logging, task_prerun
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
# Django's checks import every page, provider and tool. They judge the code, so the tests run them.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("tocsin")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
app.autodiscover_tasks()


@task_prerun.connect
def _follow_served_address(**_: Any) -> None:
    """A worker may have started before `serve` chose the address that links should begin with."""
    if not settings.CONFIGURED_BASE_URL and settings.SERVED_ADDRESS_FILE.exists():
        settings.BASE_URL = settings.SERVED_ADDRESS_FILE.read_text()


@setup_logging.connect
def _keep_our_logging(**_: object) -> None:
    """With a receiver here, Celery adds no handlers of its own, which would not hide secrets."""
