"""Each interface refuses a clash of names, and warns of a change that leaves someone unreached."""

import pytest

from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.routing.escalation.models import Policy
from alerts.routing.people.warnings import warnings_on_policy
from tests.support.configuration import assert_survives_a_move
from tests.support.factories import Api, check, make_channel, make_user, make_workflow, report, run, subscribe
from tests.support.rules import deliver_after_the_window, mailed, make_team

pytestmark = pytest.mark.django_db

FILE = """
users: [{email: ana@example.com, aliases: ["@ana"]}, {email: bo@example.com}]
teams: [{name: Finance, aliases: [fin]}]
escalation_policies: [{name: chase, steps: [{after: 1h, teams: Finance}]}]
workflows: [{name: load_orders, owners: [ana@example.com], escalation: chase}]
rules: [{name: Owners, sources: pipeline, destinations: [{internal: owners}]}]
"""


@pytest.fixture
def admin(client):
    client.force_login(make_user("root@example.com", "admin"))
    return client


def test_aliases_survive_a_move_and_may_change_hands_in_one_file(tocsin):
    tocsin.apply(FILE)
    assert_survives_a_move(tocsin)
    tocsin.apply("{users: [{email: bo@example.com, aliases: [fin]}], teams: [{name: Finance, aliases: []}]}")
    assert [user.aliases for user in User.objects.all()] == [["@ana"], ["fin"]]


def test_a_clash_is_refused_by_name(tocsin, admin):
    tocsin.apply(FILE)
    clash = "is already a name of the user ana@example.com"
    assert clash in tocsin.refusal("teams: [{name: Data, aliases: [ANA]}]")[0]
    assert clash in Api().post("teams", {"name": "Data", "aliases": ["ana"]}).text
    assert clash in admin.post("/admin/rules/team/add/", {"name": "Ana"}).text
    posted = {"email": "cy@example.com", "role": "viewer", "timezone": "UTC", "aliases": "cy, fin"}
    assert "already a name of the team Finance" in admin.post("/admin/accounts/user/add/", posted).text
    assert (Team.objects.count(), User.objects.count()) == (1, 3)


def test_a_pruned_owner_is_warned_of_and_not_mailed(tocsin, smtp_receiver, clock):
    tocsin.apply(FILE)
    said = tocsin.apply("users: [{email: bo@example.com}]", "--prune")
    assert "ana@example.com is still named in the owners of load_orders, and hears nothing by that" in said
    report(run())
    check()
    deliver_after_the_window(clock)
    assert mailed(smtp_receiver) == []


def test_pruning_says_where_a_user_is_still_ticked(tocsin):
    tocsin.apply(FILE)
    subscribe("payroll", make_channel("mail", "email"), "ana@example.com")
    said = tocsin.apply("users: [{email: bo@example.com}]", "--prune")
    assert "ana@example.com goes on getting the mail of payroll until unticked" in said


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"channels": ["off"]}, 'The channel "off" is inactive'),
        ({"channels": ["gone"]}, 'The channel "gone" no longer exists'),
        ({"channels": ["mail"]}, 'The Email channel "mail" has no recipients'),
        ({"users": ["left@example.com"]}, "left@example.com is no longer an active user"),
        ({"roles": ["owners"]}, "set EMAIL_URL"),
        ({"roles": ["admins"]}, "there is no active one"),
    ],
)
def test_a_policys_warning_names_the_cause(step, cause):
    make_channel("mail", "email")
    make_channel("off", url="https://example.com/in", active=False)
    [warning] = warnings_on_policy(Policy.objects.create(name="chase", steps=[{"after": "1h", **step}]))
    assert cause in warning


def test_pruning_keeps_a_policy_and_a_team_that_are_in_use(tocsin):
    tocsin.apply(FILE)
    said = tocsin.apply("{teams: [], escalation_policies: []}", "--prune")
    assert "in use: load_orders" in said
    assert 'named in the policy "chase"' in said
    assert (Policy.objects.count(), Team.objects.count()) == (1, 1)


def test_a_team_is_pruned_once_another_takes_its_name(tocsin):
    tocsin.apply(FILE)
    tocsin.apply("teams: [{name: Money, aliases: [Finance]}]", "--prune")
    assert Team.objects.get().name == "Money"


def test_deleting_a_team_in_use_names_the_use(admin):
    team, api = make_team("Data"), Api()
    report(run(owners=["data"]))
    assert "the owners of load_orders" in admin.get(f"/admin/rules/team/{team.pk}/delete/").text
    refusal = api.client.delete(f"/api/v1/teams/{team.pk}")
    assert (refusal.status_code, "the owners of load_orders" in refusal.text) == (409, True)
    assert api.client.delete(f"/api/v1/teams/{team.pk}?force=true").status_code == 204


def test_a_step_that_reaches_nobody_is_warned_of(tocsin, admin):
    assert 'the team "Finance" has no active member' in tocsin.apply(FILE)
    page = f"/escalation/{Policy.objects.get().pk}/"
    posted = {"name": "chase", "reminders": 3, "step0-after": "2h", "step0-teams": "Finance"}
    admin.post(page, posted | {"version": admin.get(page).context["version"]})
    assert "misses someone after 2h" in admin.get("/escalation/").text


def test_an_owner_who_is_nobody_is_warned_of(tocsin, admin):
    assert '"bad@" is not an email address' in tocsin.apply("workflows: [{name: a, owners: [bad@]}]")
    page = f"/assets/{make_workflow('b').pk}/edit/"
    posted = {"owners": "bad@", "version": admin.get(page).context["form"].version}
    assert "is not an email address" in admin.post(page, posted, follow=True).text
