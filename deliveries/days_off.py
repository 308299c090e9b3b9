"""Holidays, written as countries (`IT`), regions (`US-CA`) and dates (`2027-12-24`)."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

MAX_HOLIDAYS = 500


@dataclass(frozen=True)
class DaysOff:
    """`day in days_off`. The day is local to whatever zone the caller works in."""

    places: tuple[str, ...] = ()
    dates: frozenset[date] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.places or self.dates)

    def __contains__(self, day: date) -> bool:
        return bool(self.name_of(day))

    def name_of(self, day: date) -> str:
        """Empty on a working day."""
        names = (_public_holidays(place, day.year).get(day) for place in self.places)
        return next(filter(None, names), "a holiday" if day in self.dates else "")


def days_off(holidays: Iterable[str]) -> DaysOff:
    """From what `clean_holidays` returned."""
    written = list(holidays)
    dates = frozenset(date.fromisoformat(one) for one in written if one[0].isdigit())
    return DaysOff(tuple(one for one in written if not one[0].isdigit()), dates)


def clean_holidays(holidays: Iterable[str]) -> list[str]:
    """As they are stored. Raises ValueError for the first that is no country, region or date."""
    cleaned = list(dict.fromkeys(_clean(text) for one in holidays if (text := one.strip())))
    if len(cleaned) > MAX_HOLIDAYS:
        raise ValueError(f"List at most {MAX_HOLIDAYS} holidays.")
    return cleaned


def _clean(text: str) -> str:
    if text[0].isdigit():
        try:
            return date.fromisoformat(text).isoformat()
        except ValueError:
            raise ValueError(f'"{text}" is not a date. Write it as 2027-12-24.') from None
    import holidays

    country, _, region = text.upper().partition("-")
    try:
        regions = holidays.country_holidays(country).subdivisions if country.isalpha() else None
    except NotImplementedError:
        regions = None
    if regions is None:
        raise ValueError(f"\"{text}\" is not a country's code, such as IT, or a region's, such as US-CA.")
    if not region:
        return country
    known = {one.upper(): one for one in regions}
    if region not in known:
        raise ValueError(f'{country} has no region "{region}". It has: {", ".join(regions) or "none"}.')
    return f"{country}-{known[region]}"


@lru_cache(maxsize=256)
def _public_holidays(place: str, year: int) -> dict[date, str]:
    import holidays

    country, _, region = place.partition("-")
    return dict(holidays.country_holidays(country, subdiv=region or None, years=year, language="en_US"))
