"""Numbers and sentences as alerts show them."""

from alerts.common.durations import spell_duration

from .records import Band, Breach, Direction


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def duration(seconds: float) -> str:
    return spell_duration(seconds, rounded=True)


def outside_band(rows: float, band: Band, reason: str, **measured: float) -> Breach:
    """The breach of any throughput detector; `reason` says where its band came from."""
    rose = rows > band.expected
    return Breach(
        "warning",
        f"Throughput {'rose' if rose else 'fell'} to {number(rows)} rows, outside the {number(band.low)} to "
        f"{number(band.high)} {reason}.",
        {"rows": rows, **band._asdict(), **measured},
        "up" if rose else "down",
        size=abs(rows - band.expected),
    )


def beside_week(rows: float, band: Band, direction: Direction, usually: str) -> Breach:
    """`usually` is such as "Tuesdays usually have 9,000 to 11,000"."""
    message = f"Throughput {'rose' if direction == 'up' else 'fell'} to {number(rows)} rows; {usually}."
    values = {"rows": rows, **band._asdict()}
    return Breach("warning", message, values, direction, is_empty=not rows, size=abs(rows - band.expected))
