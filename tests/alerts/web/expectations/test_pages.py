from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from alerts.common.edit_conflicts import version_of
from alerts.detection.expectations.configure import save_terms, terms_of
from alerts.detection.expectations.declared import declare
from alerts.detection.expectations.history import proposal_for
from alerts.detection.expectations.models import Declared, Terms
from tests.support.browser import assert_accessible, type_into
from tests.support.factories import make_user, make_workflow, report, run

pytestmark = pytest.mark.django_db
MINUTE = timedelta(minutes=1)


@pytest.fixture
def nightly():
    last = timezone.now().replace(hour=2, minute=0, second=9) - timedelta(days=1)
    starts = [last - timedelta(days=n) for n in range(10)]
    report(*(run(status="successful", started_at=at, ended_at=at + 10 * MINUTE) for at in starts))
    return make_workflow("load_orders")


def test_a_proposal_is_accepted_with_one_click_and_can_be_edited(visit, nightly, console_errors):
    page = visit(f"/workflows/{nightly.pk}/", make_user())
    page.get_by_role("button", name="Accept proposal").click()
    card = page.get_by_role("region", name="Run expectations")
    expect(card).to_contain_text("Run due")
    expect(card).not_to_contain_text("Proposed")
    accepted = Terms("0 2 * * *", "UTC", [], 20 * MINUTE, 20 * MINUTE, 2 * MINUTE)
    assert terms_of([nightly.pk])[nightly.pk] == accepted

    page.get_by_role("button", name="Edit expectations").click()
    type_into(page.get_by_label("Grace period"), "5", over="20m")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Give a number and a unit")).to_be_visible()
    assert "422" in console_errors.pop()
    assert_accessible(page)
    page.get_by_role("button", name="Revert").click()
    expect(page.get_by_label("Grace period")).to_have_value("20m")
    page.get_by_label("Paused").check()
    page.get_by_role("button", name="Save").click()
    expect(card).to_contain_text("Paused")
    assert terms_of([nightly.pk])[nightly.pk] == accepted._replace(paused=True)


def test_a_tools_schedule_is_proposed_or_followed_and_its_pause_is_shown(visit):
    workflow = make_workflow("ledger", source="airflow-prod")
    declare({workflow.pk: Declared("0 2 * * *", "Europe/Rome", binding=True, paused=True)})
    page = visit(f"/workflows/{workflow.pk}/", make_user())
    card = page.get_by_role("region", name="Run expectations")
    expect(card).to_contain_text("The schedule follows airflow-prod")
    expect(card).to_contain_text("It is paused in airflow-prod")
    expect(card).not_to_contain_text("Run due")

    declare({workflow.pk: Declared("0 2 * * *", "Europe/Rome")})
    page.reload()
    expect(card).to_contain_text("Proposed from airflow-prod")
    page.get_by_role("button", name="Accept proposal").click()
    expect(card).to_contain_text("Run due")
    assert terms_of([workflow.pk])[workflow.pk] == Terms("0 2 * * *", "Europe/Rome")


def test_a_proposal_leaves_alone_what_people_have_set(nightly):
    assert set(proposal_for(nightly, Terms("@daily", longest=60 * MINUTE), "UTC", Declared())) == {"shortest"}
    assert proposal_for(nightly, Terms("@daily", longest=MINUTE), "UTC", Declared()) == {}


def test_bad_terms_are_refused_by_field_and_a_stale_save_overwrites_nothing(client, nightly):
    client.force_login(make_user())
    url = f"/workflows/{nightly.pk}/expectations/"
    values = {"timezone": "UTC", "grace": "5m", "version": version_of(Terms())}
    answer = client.post(url, values | {"schedule": "0 25 * * *", "longest": "1m", "shortest": "2m"})
    assert (answer.status_code, set(answer.context["form"].errors)) == (422, {"schedule", "shortest"})
    save_terms({nightly.pk: Terms("@daily")})
    assert client.post(url, values).status_code == 409
    assert terms_of([nightly.pk])[nightly.pk] == Terms("@daily")
