from importlib import import_module

import pytest
from django.apps import apps

from alerts.accounts.audit.actor import acting_as
from alerts.incidents.alerts.models import Mute
from config.file.applying import apply

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(("given", "stored"), [("a, b", ["a", "b"]), ('["Sales, EMEA"]', ["Sales, EMEA"])])
def test_commas_separate_a_mutes_assets_unless_they_are_in_a_lists_entry(given, stored):
    apply(f"mutes:\n- name: m\n  reason: r\n  end: 2028-01-01T00:00Z\n  assets: {given}".encode(), {})
    assert Mute.objects.get().assets == stored


def test_an_upgrade_finds_the_mutes_that_apply_made():
    for actor in ("command apply", "ana@example.com"):
        with acting_as(actor):
            Mute.objects.create(name=actor, reason="r", assets=["a"], end="2028-01-01T00:00Z")
    import_module("alerts.incidents.alerts.migrations.0011_mute_from_file").mark_those_applied(apps, None)
    assert Mute.objects.get(from_file=True).name == "command apply"
