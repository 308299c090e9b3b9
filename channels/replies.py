"""Reading a receiver's answer: what it means, how long it asks us to wait, and what of it may be logged."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from http import HTTPStatus

from channels.network.client import Reply
from channels.network.errors import NetworkError, RefusedAddressError
from channels.provider import Outcome, Result, Settings
from channels.text import cut, one_line

SHORTEST_PAUSE = timedelta(seconds=1)
LONGEST_PAUSE = timedelta(hours=1)
_QUOTE_LIMIT = 300
_SHORTEST_SECRET = 4  # blanking out anything shorter would garble the answer and hide nothing
_STATUS_NAMES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}


def usual_result(status: int) -> Result:
    if 200 <= status < 300:
        return Result.SENT
    if status in (408, 425, 429) or status >= 500:
        return Result.RETRY
    return Result.BAD_PAYLOAD if status in (400, 413, 422) else Result.DEAD


def parse_pause(value: object) -> timedelta | None:
    """Read seconds or an HTTP date. A receiver can neither silence a channel for days nor invite a storm."""
    try:
        seconds = float(str(value))
    except ValueError:
        seconds = math.nan
        with suppress(ValueError, OverflowError):
            moment = parsedate_to_datetime(str(value))
            seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    if math.isnan(seconds):
        return None
    return timedelta(seconds=min(max(seconds, SHORTEST_PAUSE.total_seconds()), LONGEST_PAUSE.total_seconds()))


def quote(answer: str, settings: Settings) -> str:
    """A receiver's own words, short and without our secrets, which error pages like to repeat."""
    secrets = {secret for secret in settings.secret_texts() if len(secret) >= _SHORTEST_SECRET}
    for secret in sorted(secrets, key=len, reverse=True):
        answer = answer.replace(secret, "[secret]")
    return cut(one_line(answer), _QUOTE_LIMIT)


def describe(reply: Reply, settings: Settings) -> str:
    """Such as `404 Not Found: no_service`."""
    status = _STATUS_NAMES.get(reply.status, str(reply.status))
    if 300 <= reply.status < 400:
        return f"{status}. Redirects are not followed; check the URL"
    words = quote(_gist(reply), settings)
    return f"{status}: {words}" if words else status


def unreachable(error: NetworkError, content: str) -> Outcome:
    result = Result.DEAD if isinstance(error, RefusedAddressError) else Result.RETRY
    return Outcome(result, str(error), content, in_doubt=error.in_doubt)


def _gist(reply: Reply) -> str:
    if "html" in reply.headers.get("Content-Type", "") and reply.body.lstrip().startswith(b"<"):
        title = re.search(r"<title>([^<]*)</title>", reply.text, re.IGNORECASE)
        return title[1] if title else reply.text
    return reply.text
