"""Scales on which equal distances are equal proportions, so that a half load is alike on any day."""

from itertools import islice
from math import asinh, exp, log, sinh
from statistics import median
from typing import NamedTuple

NEAR_ZERO = 0.01  # of the series' usual size, or of the whole for a share: below it, proportions mean little
SIZES_USED = 48
FURTHEST = 200  # on either scale, beyond any value, and short of an overflow


class Size(NamedTuple):
    """The logarithm, but straight near zero and mirrored below it."""

    near_zero: float

    def place(self, value: float) -> float:
        return asinh(value / self.near_zero)

    def value(self, place: float) -> float:
        return self.near_zero * sinh(max(-FURTHEST, min(place, FURTHEST)))


class Share:
    """The logarithm of the odds: from 99 % to 90 % is as far as from 1 % to 10 %."""

    def place(self, value: float) -> float:
        share = max(0, min(value, 1))
        return log((share + NEAR_ZERO) / (1 - share + NEAR_ZERO)) + value - share

    def value(self, place: float) -> float:
        odds = exp(max(-FURTHEST, min(place, FURTHEST)))
        return max(0.0, min((odds * (1 + NEAR_ZERO) - NEAR_ZERO) / (1 + odds), 1.0))


def scale_of(values: list[float], is_count: bool) -> Size | Share:
    if not is_count and min(values) >= 0 and max(values) <= 1:
        return Share()
    sizes = [abs(value) for value in islice(filter(None, reversed(values)), SIZES_USED)]
    return Size(NEAR_ZERO * median(sizes) if sizes else 1)
