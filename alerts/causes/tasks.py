from celery import shared_task

from alerts.causes.regroup import regroup


@shared_task(name="tocsin.regroup")
def regroup_alerts() -> None:
    regroup()
