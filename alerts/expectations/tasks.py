from celery import shared_task

from alerts.expectations.watch import watch_runs
from alerts.uptime.silence import judge_silence


@shared_task(name="tocsin.watch_runs")
def check_expectations() -> None:
    judge_silence(watch_runs)
