from celery import shared_task

from alerts.smart.history import forget_old_batches
from alerts.smart.stalls import watch_stalls
from alerts.uptime.silence import judge_silence


@shared_task(name="tocsin.watch_stalls")
def check_stalls() -> None:
    judge_silence(watch_stalls)


@shared_task(name="tocsin.forget_batches")
def forget_batches() -> None:
    forget_old_batches()
