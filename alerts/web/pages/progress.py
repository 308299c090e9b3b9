"""A fragment that is slow to make. Comments first say how far it is, and `progress.js` shows them."""

import logging
from collections.abc import Callable
from datetime import timedelta

from django.db import OperationalError
from django.http import HttpResponse, HttpResponseBase
from django.template.loader import render_to_string
from django.utils import timezone

from alerts.common.progress import Progress
from alerts.common.streaming import Stream
from alerts.web.pages.errors import DATABASE_IS_DOWN
from deliveries.web_threads import BusyError, begin_long_request

logger = logging.getLogger(__name__)

BETWEEN_COMMENTS = timedelta(milliseconds=200)
FAILED = "Something went wrong. The log of the server has the cause."
END = "<!--end-->"  # behind a proxy, an answer that was cut short may look whole


def with_progress(title: str, make: Callable[[Progress], str]) -> HttpResponseBase:
    """`make` returns the HTML. It is stopped at its next word of progress once the browser has left."""
    stream, zone, reached = Stream("", BETWEEN_COMMENTS), timezone.get_current_timezone(), 0.0

    def tell(title: str, share: float) -> None:
        nonlocal reached
        stream.stop_if_unread()
        reached = max(reached, share)
        stream.filler = f"<!--{reached:.3f} {title}-->"

    def work() -> None:
        progress = Progress(tell).step(0, 1, title)
        stream.send(stream.filler)
        try:
            with timezone.override(zone):
                html = make(progress)
        except Exception as error:
            logger.exception("A page's long work has failed")
            is_down = isinstance(error, OperationalError)
            html = _problem(DATABASE_IS_DOWN if is_down else FAILED)
        stream.send(html + END)

    try:
        begin_long_request()
    except BusyError as busy:
        return HttpResponse(_problem(str(busy)))
    return stream.response(work, "text/html; charset=utf-8")


def _problem(cause: str) -> str:
    return render_to_string("pages/problem.html", {"cause": cause})
