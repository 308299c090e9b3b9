"""The file meets what people and tools have stored."""

from datetime import time

import pytest

from alerts.accounts.models import User
from alerts.accounts.own_quiet_hours import own_windows, save_own_window
from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.subjects import subjects_in
from alerts.incidents.alerts.models import Mute
from deliveries.models import QuietHours
from tests.support.factories import make_user, report, run


def test_prune_leaves_peoples_own_quiet_hours_until_they_go_themselves(tocsin):
    ana = make_user()
    save_own_window(ana, QuietHours(start=time(22), end=time(7)))
    QuietHours.objects.create(name="nights", start=time(22), end=time(7)).people.add(ana)

    assert tocsin.apply("quiet_hours: []", "--prune") == "- quiet hours nights\n1 deleted.\n"
    tocsin.apply("quiet_hours: []\nusers: []", "--prune")
    assert not QuietHours.objects.exists()


def test_own_quiet_hours_stay_so_through_a_new_address_and_an_export(tocsin):
    ana = make_user()
    save_own_window(ana, QuietHours(start=time(22), end=time(7)))
    ana.email = "ana.rossi@example.com"
    ana.save()
    listed = 'quiet_hours: [{name: "ana@example.com #1", start: "22:00", end: "07:00"}]'
    tocsin.apply(listed)
    tocsin.apply("quiet_hours: []", "--prune")
    exported = tocsin.export()
    ana.delete()
    assert not QuietHours.objects.exists()
    tocsin.apply(exported)
    assert (own_windows(User.objects.get()).count(), tocsin.export()) == (1, exported)
    tocsin.apply(f"{listed}\nusers: []", "--prune")
    assert (User.objects.count(), QuietHours.objects.count()) == (0, 1)


@pytest.mark.parametrize("name", ["cafe\u0301", "caf\u00e9", "two  spaces"])
def test_a_name_means_the_workflow_that_reports_it_so(tocsin, name):
    report(run(name, source=name))
    tocsin.apply(
        f"""
        workflows: [{{name: "{name}", source: "{name}"}}]
        mutes: [{{name: m, assets: ["{name}"], end: "2099-01-02T00:00Z", reason: Move}}]
        """
    )
    [subject] = subjects_in(Asset.objects.all()).values()
    assert Mute.objects.get().covers(subject)
