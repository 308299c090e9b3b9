"""Field types for reports. They take what tools really send, and leave only what is safe to store."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Annotated, Any
from unicodedata import normalize

from django.utils import timezone
from pydantic import AfterValidator, BeforeValidator, Field

from alerts.common.budget import cleaning_must_wait
from alerts.common.lengths import MAX_NAME, MAX_RUN_ID, MAX_SOURCE
from channels.masking import mask
from channels.text import clean, cut_error, one_line

MAX_ERROR = 8_000
MAX_LINK = 2_000
_EARLIEST, _LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(2201, 1, 1, tzinfo=UTC)
# How tools send a time that is not set: as 0, or as Go's first day. Believed, it would make a report history.
_NOT_SET = (_EARLIEST, datetime.min.replace(tzinfo=UTC))
_TICK = timedelta(microseconds=1)
_LOGIN = re.compile(r"^(https?://)[^/?#\\]*@", re.IGNORECASE)
_LONGEST_WORD = 100
_LONGEST_TIDIED = 20 * MAX_NAME  # no tidying would make a name of anything longer
# Combining marks, among other signs. Putting a run of them in order takes quadratic time.
_RUN_OF_MARKS = re.compile(r"[^\x00-\x7f\w]{10}")


def arrival_times(count: int) -> Iterator[datetime]:
    """A moment for each report, ending now, so that those without a time keep the order of their list."""
    moment = timezone.now() - count * _TICK
    for _ in range(count):
        moment += _TICK
        yield moment


def one_of(synonyms: Mapping[Any, str]) -> Callable[[Any], Any]:
    """A validator for these values and their synonyms, in any letter case and with any separator."""
    by_word = {
        word: value for value, words in synonyms.items() for word in [value.replace("_", ""), *words.split()]
    }

    @lru_cache(maxsize=256)
    def named(word: str) -> Any:
        try:
            return by_word[re.sub(r"[\s_.-]", "", normalize("NFKC", word).lower())]
        except KeyError:
            raise ValueError(f"{word[:40]!a} is not one of {', '.join(synonyms)}") from None

    return lambda value: named(value[:_LONGEST_WORD]) if isinstance(value, str) else value


def spelled_as_reported(value: Any) -> Any:
    if isinstance(value, str):
        if len(value) > _LONGEST_TIDIED:
            return value
        value = value.strip() if value.isprintable() else one_line(value)
        # One spelling for accents, or `café` from two systems would be two workflows.
        return value if value.isascii() or _RUN_OF_MARKS.search(value) else normalize("NFC", value)
    # Schedulers often number their runs.
    return str(value) if type(value) is int else value


def _optional_label(value: Any) -> Any:
    return "" if value is None else spelled_as_reported(value)


def _source(value: Any) -> Any:
    return _optional_label(value) or "default"


def _long_text(*, masked: bool) -> BeforeValidator:
    def tidied(value: Any) -> Any:
        if isinstance(value, str):
            if cleaning_must_wait(value):
                return ""
            text = clean(value).strip()
            return cut_error(mask(text) if masked else text, MAX_ERROR)
        return "" if value is None else value

    return BeforeValidator(tidied)


def without_login(link: str) -> str:
    """Everyone who is told of an alert can read its link."""
    return _LOGIN.sub(r"\1", link) if "@" in link else link


def _link(value: str) -> str:
    # The link is a convenience: one that a browser should not follow is dropped, and the report kept.
    is_usable = len(value) <= MAX_LINK and value.lower().startswith(("http://", "https://"))
    return without_login(value) if is_usable else ""


def _in_utc(moment: datetime) -> datetime:
    try:
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        if _EARLIEST <= moment < _LATEST:
            return moment
    except OverflowError:
        pass
    raise ValueError("the year must be between 1970 and 2200")


def _if_set(moment: datetime | None) -> datetime | None:
    if moment is None:
        return None
    if 1970 < moment.year < 2200:  # in range in any time zone, and comparing across zones is slow
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None if (moment if moment.tzinfo else moment.replace(tzinfo=UTC)) in _NOT_SET else _in_utc(moment)


Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME), BeforeValidator(spelled_as_reported)]
RunId = Annotated[str, Field(min_length=1, max_length=MAX_RUN_ID), BeforeValidator(spelled_as_reported)]
Source = Annotated[str, Field(max_length=MAX_SOURCE), BeforeValidator(_source)]
OptionalName = Annotated[str, Field(max_length=MAX_NAME), BeforeValidator(_optional_label)]
ErrorText = Annotated[str, _long_text(masked=True)]
LongName = Annotated[str, _long_text(masked=False)]  # it is compared, so it has to stay as it is
Link = Annotated[str, BeforeValidator(_optional_label), AfterValidator(_link)]
Time = Annotated[datetime, AfterValidator(_in_utc)]
OptionalTime = Annotated[
    datetime | None, AfterValidator(_if_set), BeforeValidator(lambda value: None if value == "" else value)
]

Id = Annotated[int, Field(ge=0, lt=2**63)]


def parse_json(body: bytes, parse_float: Callable[[str], Any] | None = None) -> Any:
    # The standard parser, because the faster ones refuse a whole body over one lone surrogate.
    return json.loads(body.decode("utf-8-sig", errors="replace"), strict=False, parse_float=parse_float)
