"""Rate limits. Each process counts in its own memory, so they cost no query and need no Redis."""

import math
import threading
import time
from collections import Counter
from collections.abc import Hashable

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from alerts.accounts.proxies import client_address
from alerts.common.middleware import Handler

_MINUTE = 60
# Anyone can post to these, and each hashes a password or sends mail.
_SIGN_IN_PATHS = ("/sign-in/", "/password/", "/setup/")


class PerMinute:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._minute = 0.0
        self._counts: Counter[Hashable] = Counter()

    def wait(self, who: Hashable, limit: int) -> int:
        """Count a request. Returns 0 if it may go on, or else the seconds until one may."""
        with self._lock:
            minute, second = divmod(time.time(), _MINUTE)
            if minute != self._minute:
                self._minute, self._counts = minute, Counter()
            self._counts[who] += 1
            return math.ceil(_MINUTE - second) if 0 < limit < self._counts[who] else 0


def limit_sign_ins(get_response: Handler) -> Handler:
    by_address = PerMinute()

    def middleware(request: HttpRequest) -> HttpResponse:
        is_attempt = request.method == "POST" and request.path_info.startswith(_SIGN_IN_PATHS)
        if is_attempt and (wait := by_address.wait(client_address(request), settings.SIGN_IN_RATE_LIMIT)):
            text = f"Too many attempts from your address. Try again in {wait} seconds.\n"
            return HttpResponse(text, "text/plain", status=429, headers={"Retry-After": str(wait)})
        return get_response(request)

    return middleware
