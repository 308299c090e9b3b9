from types import SimpleNamespace

import pytest

from tests.support.factories import make_channel, make_user, make_workflow


@pytest.fixture
def scene(db, http_receiver):
    """Three people, three channels and a workflow without alerts."""
    return SimpleNamespace(
        ana=make_user(name="Ana Rossi"),
        ben=make_user("ben@example.com", "viewer", name="Benoît Marchand"),
        cleo=make_user("cleo@example.org", "admin", name="Cleo Park"),
        mail=make_channel("Team mail", "email"),
        room=make_channel("data-room", "slack", url=http_receiver.url("/room")),
        tickets=make_channel("tickets", url=http_receiver.url("/tickets")),
        orders=make_workflow("load_orders"),
    )
