"""The reason that concerns the person who was asked about comes first, with a link to what to change."""

from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.utils import timezone

from alerts.detection.escalation import advance
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Mute
from alerts.insight.explain.explaining import explain
from alerts.insight.explain.question import Question
from alerts.routing.escalation.models import Policy
from tests.support.escalation import handle
from tests.support.factories import (
    Api,
    check,
    log_rows,
    make_channel,
    make_user,
    make_webhook,
    make_workflow,
    report,
    report_events,
    run,
    subscribe,
)
from tests.support.rules import mailed, make_hook, make_rule, make_team, result

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock", "smtp_receiver")]
ANA, BEN = "ana@example.com", "ben@example.com"
OWNERS = [{"internal": "owners"}]


def owned_by(*owners, name="load_orders"):
    if name == "load_orders":
        make_workflow(name)
    Asset.objects.filter(name=name).update(owners=list(owners))


def ask(workflow="load_orders", **asked):
    return explain(Question(workflow=workflow, **asked), lambda _: True)[1][0]


def fail():
    report(run())
    check()


@pytest.mark.parametrize("others_hear", [False, True])
@pytest.mark.parametrize(
    ("fields", "words"), [({"filters": [{"tag": ["money"]}]}, "money"), ({"active": False}, "inactive")]
)
def test_an_owner_learns_what_stopped_their_rule(fields, words, others_hear, client, settings, http_receiver):
    client.force_login(make_user())
    make_webhook(http_receiver, workflows=["load_orders"] * others_hear)
    owned_by(ANA)
    rule = make_rule("Owners", destinations=OWNERS, **fields)
    make_rule("Another", filters=[{"name": ["other"]}])
    fail()

    answer, path, printed = ask(person=ANA).answer, f"/rules/{rule.pk}/", StringIO()
    assert answer.outcome == "passed_over"
    assert answer.because.startswith('The rule "Owners"')
    assert (words in answer.because, "Another" in answer.because) == (True, False)

    assert f'href="{path}">Open the rule' in client.get(f"/explain/?workflow=load_orders&person={ANA}").text
    [item] = Api().get("explain", workflow="load_orders", person=ANA).json()["items"]
    assert item["fixes"] == [{"label": "Open the rule", "url": settings.BASE_URL + path}]
    call_command("explain", "load_orders", f"--person={ANA}", stdout=printed)
    assert f"Open the rule: {settings.BASE_URL}{path}" in printed.getvalue()


def test_a_tables_owner_learns_why_its_failed_test_raised_no_alert():
    make_user()
    rule = make_rule("Tests", ["test_case"], OWNERS, filters=[{"tag": ["money"]}])
    report_events(result())
    owned_by(ANA, name="shop.orders")

    answer = ask("shop.orders", person=ANA).answer
    assert (answer.outcome, answer.fixes[0].url) == ("no_alert", f"/rules/{rule.pk}/")
    assert answer.because.startswith('The rule "Tests"')


def test_a_member_learns_that_the_team_hears_by_its_channel(http_receiver):
    make_team("Finance", make_user(), channel=make_hook(http_receiver, "ledger-room"))
    owned_by("Finance")
    make_rule(destinations=OWNERS)
    fail()

    answer = ask(person=ANA).answer
    assert (answer.outcome, answer.fixes[0].label) == ("through_team", "Open the teams")
    assert "ledger-room" in answer.because
    assert ask(person=BEN).answer.outcome == "not_a_recipient"


def test_someone_in_a_later_step_of_a_rules_policy_is_led_to_it_for_a_repeat_too(http_receiver, clock):
    make_user()
    make_hook(http_receiver)
    policy = Policy.objects.create(name="Wake", steps=[{"after": "12h", "users": [ANA]}])
    make_rule(escalation=policy)
    fail()
    advance()
    first = ask(person=ANA)
    assert (first.answer.outcome, first.answer.fixes[0].url) == (
        "awaits_escalation",
        f"/escalation/{policy.pk}/",
    )

    clock.shift(2 * 3600)
    fail()
    advance()
    assert ask(person=ANA).answer == first.answer  # the same step, at the same time


def test_a_step_is_promised_only_by_a_rule_that_matched_the_alert(http_receiver):
    make_user(), make_user(BEN)
    make_hook(http_receiver)
    make_workflow("load_orders")
    Asset.objects.update(tags=["money"])
    early, late = (
        Policy.objects.create(name=to, steps=[{"after": "1h", "users": [to]}]) for to in (ANA, BEN)
    )
    make_rule(filters=[{"tag": ["money"]}], escalation=early)
    fail()
    Asset.objects.update(tags=[])
    make_rule("Made afterwards", escalation=late)
    advance()
    assert [ask(person=to).answer.outcome for to in (ANA, BEN)] == ["awaits_escalation", "not_a_recipient"]


def test_someone_whose_first_message_failed_learns_of_the_step_that_will_reach_them():
    make_user()
    subscribe("load_orders", make_channel("mail", "email", active=False), ANA)
    handle(policy_id=Policy.objects.create(name="Wake", steps=[{"after": "1h", "users": [ANA]}]).pk)
    fail()
    answer = ask(person=ANA).answer
    assert (answer.outcome, '"mail" is inactive' in answer.because) == ("awaits_escalation", True)


def test_a_message_to_someones_former_address_is_still_theirs():
    user = make_user()
    owned_by(ANA)
    make_rule(destinations=OWNERS)
    fail()
    user.email = "ana.rossi@example.com"
    user.save()
    assert ask(person=user.email).answer.because.startswith(f"To Installation mail ({ANA}) at")


def test_a_muted_tables_failed_test_is_not_promised_for_the_end_of_its_window():
    make_rule("Tests", ["test_case"], [{"emails": [ANA]}])
    Mute.objects.create(name="Move", assets=["shop.orders"], end=timezone.now() + timedelta(days=1))
    report_events(result())
    answer = ask("shop.orders").answer
    assert (answer.outcome, "Move" in answer.because) == ("held", True)


def test_a_misspelt_and_a_deactivated_owner_get_a_line_beside_a_valid_one(client, smtp_receiver):
    client.force_login(make_user())
    make_user(BEN, is_active=False)
    owned_by(ANA, BEN, "Finnance")
    make_rule(destinations=OWNERS)
    fail()

    found, overview = ask(), client.get("/overview/").context
    explained = " ".join(step.text for step in found.chain if step.stage == "Passed over")
    [listed] = overview["partly_heard"]
    logged = " ".join(reason for code, reason in log_rows("code", "reason") if code == "reached_nobody")
    for text in (logged, explained, " ".join(fault.text for fault in listed.faults)):
        assert ("Finnance" in text, f"{BEN} is no longer an active user" in text) == (True, True)
    assert (mailed(smtp_receiver), found.answer.outcome, list(overview["unheard"])) == ([ANA], "sent", [])
    assert ask(person=BEN).answer.outcome == "passed_over"


def test_a_workflow_whose_owner_was_pruned_is_unheard(client, smtp_receiver, tmp_path):
    client.force_login(make_user(role="admin"))
    make_user(BEN)
    owned_by(BEN)
    make_rule(destinations=OWNERS)
    (file := tmp_path / "tocsin.yaml").write_text(f"users: [{{email: {ANA}, role: admin}}]")
    call_command("apply", str(file), "--prune", stdout=StringIO(), stderr=StringIO())
    fail()

    answer = ask().answer
    assert (mailed(smtp_receiver), answer.outcome) == ([], "no_recipients")
    assert f"{BEN} is no longer an active user" in answer.because
    assert [asset.name for asset in client.get("/overview/").context["unheard"]] == ["load_orders"]


def test_a_job_that_is_tagged_after_it_failed_matches_at_the_check_and_not_before(http_receiver, clock):
    make_hook(http_receiver)
    make_rule(filters=[{"tag": ["money"]}])
    report(run())
    clock.shift(600)
    Asset.objects.update(tags=["money"])
    check()

    then, later = (step for step in ask().chain if step.stage == "Rule")
    assert (f"{then.at:%H:%M}", "did not match then" in then.text) == ("12:00", True)
    assert (f"{later.at:%H:%M}", '"Rule" matched' in later.text) == ("12:10", True)
