from celery import shared_task

from alerts.expectations.watch import watch_runs
from alerts.uptime.silence import judge_silence
from alerts.workflows.retries import watch_retries


@shared_task(name="tocsin.watch_runs")
def check_expectations() -> None:
    judge_silence(watch_runs)
    judge_silence(watch_retries)
