import pytest

from alerts.incidents.alerts.models import Mute
from config.file.applying import apply

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(("given", "stored"), [("a, b", ["a", "b"]), ('["Sales, EMEA"]', ["Sales, EMEA"])])
def test_commas_separate_a_mutes_assets_unless_they_are_in_a_lists_entry(given, stored):
    apply(f"mutes:\n- name: m\n  reason: r\n  end: 2028-01-01T00:00Z\n  assets: {given}".encode(), {})
    assert Mute.objects.get().assets == stored
