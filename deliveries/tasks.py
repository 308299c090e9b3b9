from typing import Any

from celery import shared_task
from celery.signals import worker_shutdown, worker_shutting_down

from deliveries.courier import Courier
from deliveries.wake import OneAtATime

courier = Courier()
run_courier = OneAtATime(courier.run)


@shared_task(name="tocsin.deliver")
def deliver() -> None:
    courier.wake()
    run_courier()


@worker_shutting_down.connect
def _finish_deliveries(**_: Any) -> None:
    courier.stop()


@worker_shutdown.connect
def _await_deliveries(**_: Any) -> None:
    """Celery waits only for its own threads."""
    courier.wait_until_idle()
