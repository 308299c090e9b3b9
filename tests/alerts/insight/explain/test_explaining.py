from datetime import time, timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from alerts.detection.escalation import advance
from alerts.facts.backlog.models import Backlog
from alerts.facts.catalog.models import Asset
from alerts.facts.events.models import Event
from alerts.facts.workflows.models import Run
from alerts.facts.workflows.reports import RUN_REPORTS
from alerts.facts.workflows.store import store_runs
from alerts.incidents.alerts.models import Alert, Mute
from alerts.insight.explain.explaining import explain
from alerts.insight.explain.question import Question
from alerts.routing.escalation.configure import HandlingSettings, save_settings
from alerts.routing.escalation.models import Policy
from alerts.routing.raising import acknowledge
from alerts.routing.rules.editing import delete_rule, save_rule
from alerts.routing.rules.models import Rule
from alerts.routing.workflows.subscriptions import save_choices
from deliveries.models import QuietHours
from tests.support.factories import (
    Api,
    check,
    deliver,
    make_channel,
    make_user,
    make_webhook,
    make_workflow,
    report,
    report_events,
    run,
    subscribe,
)
from tests.support.rules import result

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def ask(**asked):
    subject = {} if {"alert", "event"} & asked.keys() else {"workflow": "load_orders"}
    return explain(Question(**subject | asked), lambda _: True)[1][0]


def says(outcome, words, **asked):
    answer = ask(**asked).answer
    assert (answer.outcome, words in answer.because) == (outcome, True), answer


def make_rule(**filter):
    rule = Rule(name="Finance", sources=["pipeline"], filters=[filter], destinations=[{"channel": "hook"}])
    save_rule(rule)
    return rule


def test_what_was_never_reported_is_answered_with_the_nearest_name():
    report(run(run_id="nightly-7"))
    make_workflow("idle")

    says("not_reported", 'The nearest name is "load_orders"', workflow="Load_Order")
    says("not_reported", 'The nearest name is "nightly-7"', run="nightly-8")
    says("not_reported", "The last is 1", attempt=2)
    says("not_reported", '"airflow" has not reported', source="airflow")
    says("not_reported", 'No run of "idle"', workflow="idle")
    says("not_reported", "There is no alert 0", alert=0)


def test_a_run_without_an_alert_says_why():
    old = (timezone.now() - timedelta(hours=25)).isoformat()
    report(run(run_id="a", will_retry=True), run(run_id="b", ended_at=old), run(run_id="c", status="success"))
    store_runs(RUN_REPORTS.validate_python([run(run_id="d")]))

    says("will_retry", "will be retried", run="a")
    says("too_old", "stored as history", run="b")
    says("no_alert", "only if a rule asks", run="c")
    says("not_judged", "worker", run="d")

    # A storm's row keeps all its ids until its last portion.
    judged = Run.objects.get(run_id="c")
    Backlog.objects.update(ids=[judged.pk, *Backlog.objects.get().ids])
    says("no_alert", "only if a rule asks", run="c")
    says("not_judged", "worker", run="d")


def test_the_chain_follows_an_alert_from_the_wait_for_the_check_to_each_attempt(http_receiver, clock):
    make_webhook(http_receiver)
    PeriodicTask.objects.update(last_run_at=timezone.now())
    report(run())
    says("awaits_check", "The next check is at 12:30 UTC", channel="hook")

    http_receiver.answer("hook", status=503)
    check()
    says("retrying", "503", channel="hook")

    http_receiver.answer("hook", status=200)
    clock.shift(60)
    deliver()
    says("sent", "To hook at 12:01", channel="hook")
    stages = [link.stage for link in ask(channel="hook").chain]
    assert stages == ["Reported", "Raised", "Workflow alert", "Check", "Route", "Retrying", "Sent"]


def test_a_refusal_is_quoted_with_the_check_that_will_try_again(smtp_receiver):
    subscribe("load_orders", make_channel("mail", "email"), make_user("gone@example.com").email)
    smtp_receiver.refuse("gone@example.com")
    report(run())
    check()

    says("failed", "550", channel="mail")
    assert ask(channel="mail").chain[-1].stage == "Next"


def test_quiet_hours_and_mutes_are_named_even_after_they_are_deleted(http_receiver):
    make_webhook(http_receiver, workflows=["load_orders", "muted"])
    QuietHours.objects.create(name="Lunch", everyone=True, start=time(11), end=time(14))
    Mute.objects.create(name="Move", reason="x", assets=["muted"], end=timezone.now() + timedelta(hours=1))
    report(run(), run("muted"))
    check()
    says("held", 'Quiet hours "Lunch"')
    says("held", 'Muted by "Move"', workflow="muted")

    report(run("muted", "success", run_id="fine"))
    deliver()
    acknowledge([ask().alert_id], "ben@example.com")
    Mute.objects.all().delete()
    QuietHours.objects.all().delete()
    says("acknowledged", "ben@example.com")
    says("cancelled", 'Resolved during the mute "Move"', alert=Alert.objects.get(asset__name="muted").pk)


def test_what_kept_an_alert_from_its_check_is_the_answer(http_receiver, clock):
    make_webhook(http_receiver, workflows=["load_orders", "seen", "flaky"])
    save_settings({make_workflow("flaky").pk: HandlingSettings(after_failures=3)})
    report(run(), run("seen"), run("flaky"))
    acknowledge([ask(workflow="seen").alert_id], "ben@example.com")
    clock.shift(timedelta(hours=25))
    check()

    says("sent", "To hook")
    assert "Late" in [link.stage for link in ask().chain]
    says("acknowledged", "before the check", workflow="seen")
    says("withheld", "Failure 1 in a row", workflow="flaky")


def test_recipients_are_those_of_the_time(smtp_receiver, clock):
    mail = make_channel("mail", "email", **smtp_receiver.channel_settings)
    ana, ben = make_user().email, make_user("ben@example.com").email
    workflow = subscribe("load_orders", mail, ana)
    report(run())
    check()
    clock.shift(3600)
    save_choices({workflow.pk: {mail.pk: [ben]}})

    says("sent", ana, person=ana.upper())
    says("not_a_recipient", f"{ben} was not among the recipients", person=ben)
    says("not_a_recipient", "only since 13:00 UTC", person=ben)


def test_a_recipient_of_an_inactive_channel_hears_that_it_was_inactive(smtp_receiver):
    mail = make_channel("mail", "email", active=False, **smtp_receiver.channel_settings)
    subscribe("load_orders", mail, make_user().email)
    report(run())
    check()

    says("failed", '"mail" is inactive', person="ana@example.com")


def test_a_filter_is_quoted_as_it_stood_though_its_rule_was_edited_and_deleted(http_receiver, clock):
    make_webhook(http_receiver, workflows=())
    rule = make_rule(name=["finance_*"])
    report(run())
    check()
    rule.filters = []
    save_rule(rule)
    assert ask(channel="hook").answer.outcome == "awaits_check"  # nobody has heard, so a check takes it up

    clock.shift(timedelta(days=2))
    says("passed_over", "finance_*", channel="hook")

    delete_rule(rule)
    says("passed_over", "finance_*", channel="hook")
    assert not any(link.by_today for link in ask().chain)


def test_a_rule_edited_between_the_raising_and_the_check_is_shown_both_ways(http_receiver):
    make_webhook(http_receiver, workflows=())
    rule = make_rule(name=["load_*"])
    report(run())
    rule.active = False
    save_rule(rule)
    check()

    says("passed_over", 'The rule "Finance" is inactive', channel="hook")
    then, later = (step.text for step in ask().chain if step.stage == "Rule")
    assert then.startswith('"Finance" matched')
    assert later.startswith('By the check, "Finance" no longer matched')


def test_a_verdict_that_rests_on_the_assets_tags_of_today_says_so(http_receiver, clock):
    make_webhook(http_receiver, workflows=())
    make_rule(tag=["money"])
    report(run())
    check()
    clock.shift(timedelta(days=2))
    Asset.objects.update(tags=["money"])

    [link] = [link for link in ask().chain if link.stage == "Rule"]
    assert link.by_today
    assert "did not match then" in link.text


def test_an_event_that_no_rule_asked_for_lists_the_rules_of_its_time(http_receiver):
    make_webhook(http_receiver, workflows=())
    make_rule(name=["*"])
    report_events({"type": "test_result", "table": "orders", "test": "unique", "status": "failed"})

    found = ask(event=Event.objects.get().pk)
    assert found.answer.outcome == "no_alert"
    assert "not among its asset types" in found.chain[-1].text


def test_a_follower_is_told_as_ever_and_its_chain_names_the_likely_cause(http_receiver):
    make_webhook(http_receiver)
    make_workflow("load_orders").upstream.add(make_workflow("extract"))
    report(run("extract"), run())
    check()

    says("sent", "hook")
    assert any(link.stage == "Likely cause" and "extract failed" in link.text for link in ask().chain)


def test_channels_and_attempts_are_shown_only_with_their_permissions(http_receiver, client):
    make_webhook(http_receiver, "pager-room")
    report(run())
    check()
    client.force_login(make_user(role="viewer", custom_permissions=[]))

    page = client.get("/explain/?workflow=load_orders").text
    assert "It was sent" in page
    assert "pager-room" not in page
    assert "pager-room" not in client.get("/explain/?workflow=load_orders&person=ana@example.com").text
    assert client.get("/explain/?workflow=load_orders&person=ben@example.com").status_code == 403
    assert client.get("/explain/?workflow=load_orders&channel=pager-room").status_code == 403


def test_the_api_and_the_command_give_the_same_answer_and_refuse_the_same(http_receiver):
    make_webhook(http_receiver)
    report(run(run_id="7"))
    check()
    api, printed = Api("viewer"), StringIO()

    [item] = api.get("explain", workflow="load_orders", run="7", channel="hook").json()["items"]
    call_command("explain", "load_orders", "7", "--channel=hook", stdout=printed)
    assert item["outcome"] == "sent"
    assert all(link["text"] in printed.getvalue() for link in item["chain"])

    assert api.get("explain").status_code == api.get("explain", alert=1, person="ana").status_code == 422
    assert "nearest name" in api.get("explain", alert=1, channel="hok").json()["detail"][0]["message"]
    with pytest.raises(CommandError, match="Ask about one"):
        call_command("explain")


@pytest.mark.parametrize("ending", ["acknowledged", "cancelled", "sent"])
def test_someone_in_a_later_step_of_an_escalation_learns_of_that_step(http_receiver, clock, ending):
    make_webhook(http_receiver)
    make_webhook(http_receiver, "boss", workflows=())
    make_webhook(http_receiver, "other", workflows=())
    policy = Policy.objects.create(name="On call", steps=[{"after": "1h", "channels": ["boss"]}])
    save_settings({make_workflow("load_orders").pk: HandlingSettings(policy.pk)})
    report(run(run_id="1"))
    says("awaits_escalation", "after it is first sent", channel="boss")
    check()
    advance()
    says("awaits_escalation", '"On call" tells the channel "boss" at 13:00', channel="boss")
    says("not_a_recipient", "was not among the recipients", channel="other")
    if ending == "acknowledged":
        acknowledge([Alert.objects.get().pk], "ana@example.com")
    elif ending == "cancelled":
        report(run(status="successful"))
    clock.shift(timedelta(hours=1))
    advance()
    deliver()
    says(ending, "To boss" if ending == "sent" else "stopped before that step", channel="boss", run="1")


def test_a_long_list_of_recipients_is_cut_with_the_true_count(smtp_receiver):
    people = [f"p{n:02}@example.com" for n in range(20)]
    save_rule(Rule(name="All", sources=["pipeline"], destinations=[{"emails": people}]))
    report(run())
    says("not_a_recipient", "(p06@example.com) and 13 more;", person="ana@example.com")


def test_the_fallback_is_explained(http_receiver):
    make_webhook(http_receiver, "rest", workflows=(), fallback=True)
    report(run())
    says("awaits_check", "next check", channel="rest")
    acknowledge([Alert.objects.get().pk], "ana@example.com")
    says("acknowledged", "before the check", channel="rest")
    report(run())
    check()
    says("sent", "To rest")
    assert any("no working destination" in link.text for link in ask().chain)
    make_webhook(http_receiver)
    report(run())
    check()
    says("not_a_recipient", "only if no destination works", channel="rest")


def test_a_channel_that_was_removed_is_not_promised_what_is_held(http_receiver):
    QuietHours.objects.create(name="always", start=time(0), end=time(0), everyone=True)
    make_webhook(http_receiver)
    report(run())
    check()
    says("held", "Quiet hours", channel="hook")
    save_choices({make_workflow("load_orders").pk: {}})
    says("cancelled", "No longer a destination", channel="hook")


def test_a_table_is_explained_by_the_last_result_of_each_failing_test(http_receiver, clock):
    make_webhook(http_receiver, workflows=())
    save_rule(Rule(name="Tests", sources=["test_case"], destinations=[{"channel": "hook"}]))
    report_events({"type": "asset", "name": "shop.users", "asset_type": "table"})
    report_events(result("unique"), result("not_null"), result("fresh"), result(table="shop.other"))
    clock.shift(60)
    report_events(result("fresh", "success"))
    clock.shift(timedelta(minutes=5))
    check()

    _, found = explain(Question(workflow="shop.orders", channel="hook"), lambda _: True)
    tests = [Alert.objects.get(pk=one.alert_id).details["test"] for one in found]
    assert (sorted(tests), {one.answer.outcome for one in found}) == (["not_null", "unique"], {"sent"})
    says("not_reported", 'The nearest name is "shop.orders"', workflow="shop.order")
    says("not_reported", 'No result or alert of "shop.users"', workflow="shop.users")

    report_events(result("unique", "success"), result("not_null", "success"))
    assert len(explain(Question(workflow="shop.orders"), lambda _: True)[1]) == 1
