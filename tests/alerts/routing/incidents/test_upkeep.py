"""Incidents through renames, deletions and a workflow's own setting for repeats."""

from datetime import timedelta

import pytest
from django.urls import reverse

from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Activity, Incident, Telling
from alerts.incidents.causes.models import Follower
from alerts.routing.escalation.configure import settings_of
from alerts.routing.incidents import actions
from tests.support.causes import DOWN, chain
from tests.support.factories import make_channel, make_user, make_workflow, report, run, subscribe
from tests.support.incidents import Team, incident_of

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def test_a_repeat_is_no_news_to_a_new_address(smtp_receiver, wait):
    ana = make_user()
    subscribe("load_orders", make_channel("mail", "email", pace="immediate"), ana.email)
    report(run())
    wait(seconds=2)
    ana.email = "ana.new@example.com"
    ana.save()
    report(run())
    wait(seconds=2)
    assert len(smtp_receiver.messages) == 1
    wait(hours=1)
    assert [mail.recipients for mail in smtp_receiver.messages[1:]] == [[ana.email]]


def test_an_asset_is_deleted_only_once_its_page_is_closed(client, http_receiver, wait):
    def deleted():
        client.post(f"/admin/catalog/asset/{asset.pk}/delete/", {"post": "yes"})
        return not Asset.objects.filter(pk=asset.pk).exists()

    client.force_login(make_user(role="admin"))
    team = Team(http_receiver, "load_orders")
    report(run())
    wait(seconds=2)
    asset = incident_of().asset
    assert "is open at a pager" in client.get(f"/admin/catalog/asset/{asset.pk}/delete/").text
    assert not deleted()
    actions.resolve([incident_of().pk], "ana@example.com")
    assert not deleted()
    wait(seconds=2)
    assert (deleted(), team.open_pages) == (True, [])
    assert [model.objects.count() for model in (Incident, Activity, Telling)] == [0, 0, 0]


def test_a_follower_is_paged_when_its_cause_is_deleted(http_receiver, wait):
    chain("extract", "load")
    team = Team(http_receiver, "extract", "load")
    report(run("extract", error=DOWN), run("load", error=DOWN))
    wait(seconds=2)
    assert team.pages == ["extract"]
    incident_of("extract").asset.delete()
    for _ in range(2):
        wait(minutes=1)
    assert (team.pages, Follower.objects.count()) == (["extract", "load"], 0)


def test_the_form_takes_off_a_length_or_nothing(client):
    client.force_login(make_user())
    pk = make_workflow("load_orders").pk
    form = reverse("escalation:handling", args=[pk])
    for typed, stored, said in (
        ("Off", timedelta(), "Each is sent"),
        ("2h", timedelta(hours=2), "Summarised every 2h"),
        ("", None, "Summarised after an hour, then every four"),
    ):
        version = client.get(form).context["version"]
        client.post(form, {"after_failures": 1, "summarise_every": typed, "version": version})
        assert settings_of([pk])[pk].summarise_every == stored
        assert said in client.get(f"/workflows/{pk}/").text
        assert (client.get(form).context["form"]["summarise_every"].value() or "") == typed.lower()
    for typed in ("0", "never"):
        assert "say off" in client.post(form, {"after_failures": 1, "summarise_every": typed}).text
