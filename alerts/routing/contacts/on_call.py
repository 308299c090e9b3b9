"""When a person's own quiet hours stop holding a critical alert."""

from datetime import datetime

from alerts.routing.rotations.rota import Rota


def first_on_call(rota: Rota, address: str, start: datetime, end: datetime) -> datetime | None:
    """The first moment of the period at which they are on call."""
    return next((at for at in rota.eras(rota.rotations, start, end) if rota.is_on_call(address, at)), None)
