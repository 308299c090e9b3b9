"""What messages say of incidents, through the live path."""

import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from alerts.detection.smart.configure import save_settings
from alerts.detection.smart.policy import GLOBAL, Choices
from alerts.incidents.alerts.models import Alert, Incident
from alerts.routing.incidents import actions
from alerts.routing.rules.vocabulary import SOURCES
from alerts.routing.source import describe as describe_alerts
from tests.support.causes import DOWN, chain
from tests.support.channels import strings
from tests.support.escalation import subjects
from tests.support.factories import check, make_channel, make_user, report, report_events, run, subscribe
from tests.support.incidents import Team, incident_of
from tests.support.rules import make_hook, make_rule, result
from tests.support.silence import batch, feed

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
ANA, BEN = "ana@example.com", "ben@example.com"


@pytest.fixture
def team(http_receiver):
    return Team(http_receiver, "load_orders")


@pytest.fixture
def chat(http_receiver):
    """The texts in the last message."""
    return lambda: [text.strip() for text in strings(http_receiver.requests_to("chat")[-1].json["blocks"])]


def failed(error="Disk full", workflow="load_orders", **fields):
    return run(workflow, error=error, **fields)


def lines(texts):
    return [text for text in texts if text.startswith(("load_orders ", "report "))]


def page_of(settings):
    return f"{settings.BASE_URL}/incidents/{incident_of().pk}/"


def test_repeats_are_one_line_with_a_link_and_another_error_has_its_own(team, after, chat, settings):
    after(0, *(failed() for _ in range(200)), failed("Permission denied"))
    assert lines(chat()) == ["load_orders failed 200 times", "load_orders failed"]
    assert {page_of(settings), "View all 201 alerts"} <= set(chat())
    assert not any("more" in text for text in chat())

    after(1, run(status="successful"))
    assert lines(chat()) == ["load_orders failed 201 times (recovered)"]


def test_a_checks_mail_lists_every_run_and_says_once_who_has_them(smtp_receiver, after):
    subscribe("load_orders", make_channel("mail", "email"), make_user(ANA).email)
    runs = [failed() for _ in range(5)]
    report(*runs)
    actions.comment([incident_of().pk], BEN, "Asked <b>IT</b> for a disk")
    check()

    [mail] = smtp_receiver.messages
    assert subjects("mail") == ["Job Failure Alert - 5 Failed Jobs"]
    html = mail.get_body(["html"]).get_content()
    assert all(f">{one['run_id']}<" in html for one in runs)
    assert html.count("Last note: Asked &lt;b&gt;IT&lt;/b&gt; for a disk") == 1


def test_a_backfill_does_not_push_a_lone_failure_out_of_a_mail(smtp_receiver):
    channel, ana = make_channel("mail", "email"), make_user(ANA)
    for workflow in ("load_orders", "lone"):
        subscribe(workflow, channel, ana.email)
    report(*(failed() for _ in range(200)), failed("Bad credentials", "lone"))
    check()

    [mail] = smtp_receiver.messages
    assert "Bad credentials" in mail.get_body(["html"]).get_content()
    assert len(next(mail.iter_attachments()).get_content().splitlines()) == 1 + 201


def test_a_summary_says_who_has_the_incident_and_the_last_note(team, after, chat):
    after(0, failed())
    actions.assign([incident_of().pk], make_user(BEN), ANA, "Waiting for a\nnew disk")
    after(5, failed(), failed())
    after(60)

    assert team.chat_subjects[-1].startswith("Summary of repeats")
    assert {"load_orders failed twice", f"Assigned to {BEN}", "Last note: Waiting for a new disk"} <= set(
        chat()
    )


def test_what_was_resolved_by_hand_has_not_recovered_even_once_it_fails_again(team, after, chat):
    after(0, failed())
    actions.resolve([incident_of().pk], ANA, "Renamed")
    after(1)

    assert {"load_orders failed (resolved)", f"Resolved by {ANA}", "Last note: Renamed"} <= set(chat())
    assert "recovered" not in " ".join(chat()).lower()
    assert [alert["resolved_by"] for alert in team.hooked("resolved")] == [ANA]
    after(1, failed())
    first = Alert.objects.earliest("id").pk
    assert (incident_of().alert_count, describe_alerts([first])[first].recovered) == (2, False)


def test_a_page_has_its_incidents_severity_state_and_link(team, after, chat, settings):
    after(0, failed(), run(status="successful"))
    after(1)
    report(failed())
    actions.change_severity([incident_of().pk], "warning", ANA)
    report(run(status="successful"))
    after(0)

    page = team.events[-1]
    assert (incident_of().flapping, page["payload"]["severity"]) == (True, "warning")
    assert page["payload"]["summary"] == "load_orders failed: Disk full"
    assert page["client_url"] == page["links"][0]["href"] == page_of(settings)
    assert lines(chat()) == ["load_orders failed"]
    assert any(text.startswith("Flapping") for text in chat())


def test_a_follower_rides_under_a_repeat_of_its_cause(team, after, chat):
    chain("load_orders", "report")
    team.watch("report")
    after(0, failed(DOWN))
    after(10, failed("No orders", "report"))
    after(10, failed(DOWN))
    after(45)

    assert lines(chat()) == ["load_orders failed", "report failed"]
    assert "Caused by load_orders" in chat()


def test_a_summary_of_followers_names_their_cause_until_one_is_detached(team, after, chat):
    chain("load_orders", "report")
    team.watch("report")
    after(0, failed(DOWN))
    after(10, failed("No orders", "report"))
    after(55)
    assert team.chat_subjects[1] == "Following from load_orders: Job Failure Alert - 1 Failed Job"
    assert any(text.startswith("Likely cause: load_orders failed") for text in chat())

    actions.detach([incident_of("report").pk], ANA)
    after(1, failed("Bad credentials", "report"))
    assert "Bad credentials" in chat()
    assert "load_orders" not in json.dumps(chat())


@pytest.mark.parametrize("tie", ["lineage", "run"])
def test_failed_tests_on_200_tables_with_one_cause_are_one_message(tie, smtp_receiver, http_receiver, after):
    make_hook(http_receiver)
    make_rule("Quality", ["test_case"], [{"emails": [ANA]}, {"channel": "hook"}])
    tables, cause = [f"shop.t{number}" for number in range(200)], failed(DOWN)
    if tie == "lineage":
        report_events({"type": "asset", "name": "raw.orders"})
        report_events(*({"type": "asset", "name": name, "upstream": ["raw.orders"]} for name in tables))
        report_events(result(table="raw.orders"), *(result(table=name) for name in tables))
    else:
        report(cause)
        report_events(*(result(table=t, workflow="load_orders", run_id=cause["run_id"]) for t in tables))
    report_events(result(table="hr.people"))
    after(5)

    sizes = [1, 200 + (tie == "lineage")]
    assert len(smtp_receiver.messages) == 2
    assert sorted(request.json["data"]["total"] for request in http_receiver.requests) == sizes


def test_a_smart_alert_goes_after_each_cooldown_and_waits_for_no_summary(http_receiver, wait):
    make_channel("chat", "slack", pace="immediate", url=http_receiver.url("chat"))
    make_rule(sources=SOURCES, destinations=[{"channel": "chat"}])
    save_settings({GLOBAL: Choices({"sensitivity": "high", "cooldown_minutes": 15})})
    sent = []
    for _ in range(7):
        feed(batch(latency_ms=10**7))
        wait(seconds=2)
        sent.append(len(subjects("chat")))
        wait(minutes=5)
    assert sent == [1, 1, 1, 2, 2, 2, 3]
    assert Incident.objects.count() == 1


def test_a_webhook_gets_the_incident_and_all_rules_that_sent_it_there(team, http_receiver, after):
    make_hook(http_receiver, "other")
    for name, channel in [("Nightly", "hook"), ("All jobs", "hook"), ("Elsewhere", "other")]:
        make_rule(name, destinations=[{"channel": channel}])
    after(0, failed())
    actions.acknowledge([incident_of().pk], ANA)
    after(1, failed())

    assert [(a["incident_id"], a["incident_state"], a["rules"]) for a in team.hooked()] == [
        (incident_of().pk, state, ["All jobs", "Nightly"]) for state in ("open", "acknowledged")
    ]


def test_a_template_sees_the_incident_and_cannot_hide_who_has_it(http_receiver, after):
    make_channel("chat", "slack", pace="immediate", url=http_receiver.url("chat"))
    body = "#{{incident.id}} is {{incident.state}} with {{incident.alertCount}} for {{incident.assignee}}"
    make_rule(destinations=[{"channel": "chat"}], template_body=body)
    report(failed(), failed())
    actions.assign([incident_of().pk], make_user(BEN), ANA)
    after(0)

    wanted = {f"#{incident_of().pk} is open with 2 for {BEN}", f"Assigned to {BEN}"}
    messages = [strings(request.json["blocks"]) for request in http_receiver.requests_to("chat")]
    assert any(wanted <= {text.strip() for text in texts} for texts in messages)


def test_describing_takes_the_same_queries_for_any_number_of_incidents():
    counts = []
    for size in (2, 20):
        report(*(failed(workflow=f"job_{size}_{number}") for number in range(size)))
        actions.resolve([incident_of(f"job_{size}_0").pk], ANA)
        ids = list(Alert.objects.values_list("id", flat=True))
        describe_alerts(ids)
        with CaptureQueriesContext(connection) as queries:
            describe_alerts(ids)
        counts.append(len(queries))
    assert counts[0] == counts[1]
