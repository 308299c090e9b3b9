"""A clock that can be set back, so that the demo's past goes through the same code as its present."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from django.utils import timezone


class Clock:
    """It moves `timezone.now` for the rest of this process, and keeps ticking."""

    def __init__(self) -> None:
        self._behind = timedelta()
        clock = self

        class Moved(datetime):
            @classmethod
            def now(cls, tz: tzinfo | None = None) -> Any:
                return datetime.now(tz) - clock._behind

        vars(timezone)["datetime"] = Moved  # and not the function, which models hold as their default

    def set(self, moment: datetime) -> None:
        self._behind = datetime.now(UTC) - moment
