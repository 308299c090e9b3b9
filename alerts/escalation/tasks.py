from celery import shared_task

from alerts.escalation.advance import advance


@shared_task(name="tocsin.escalate")
def escalate() -> None:
    advance()
