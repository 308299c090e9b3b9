"""The part of a Celery worker that talks to the broker."""

import logging

from celery.worker import consumer

logger = logging.getLogger(__name__)


class Consumer(consumer.Consumer):
    """The library's ends the worker if the broker is lost while tasks are unacknowledged."""

    def on_connection_error_after_connected(self, exc: Exception) -> None:
        try:
            super().on_connection_error_after_connected(exc)
        except Exception as error:  # it only tidies the old connection away, and a new one follows
            logger.warning("The lost connection to the broker did not close cleanly: %r", error)
