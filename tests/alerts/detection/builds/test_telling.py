import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from alerts.common.row_values import told_error
from alerts.incidents.alerts.models import Alert, Incident
from alerts.incidents.causes.models import Follower
from alerts.incidents.causes.regroup import regroup
from tests.support.builds import build, step
from tests.support.escalation import subjects
from tests.support.factories import check, log_rows, make_channel, make_user, report, run, subscribe
from tests.support.incidents import Team
from tests.support.rules import describe, make_hook, make_rule, titles

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
TYPO = 'Binder Error: Referenced column "no_such_column" not found in FROM clause!'


def tell(*channels, statuses=("failed",)):
    triggers = [{"build_status": list(statuses)}]
    make_rule("Tables", ["table"], [{"channel": c.name} for c in channels], triggers=triggers)


def causes():
    regroup()
    return dict(Follower.objects.values_list("incident__asset__name", "cause__asset__name"))


@pytest.fixture
def send(wait):
    def send(*runs):
        report(*runs)
        for _ in range(5):
            wait(seconds=2)

    return send


def test_two_models_with_one_mistake_are_two_pages_and_one_entry(http_receiver, send):
    team = Team(http_receiver, "nightly")
    tell(team.pager, team.chat, team.hook)
    send(build(failed={"a": TYPO, "b": TYPO}))
    assert causes() == {"nightly": "a"}
    assert sorted(team.pages) == ["a", "b"]
    assert team.chat_subjects == ["Job Failure Alert - 1 Failed Job"]
    assert "failed to build" not in str(http_receiver.requests_to("chat")[0].json)
    hooked = {alert["title"]: alert for alert in team.hooked()}
    assert hooked["nightly failed"]["caused_by"] == hooked["a failed to build"]["id"]

    send(build("fix", built=["a"]))
    assert (causes(), len(team.open_pages), len(team.pages)) == ({"nightly": "b"}, 1, 2)
    send(build("fix", built=["b"]))
    assert not team.open_pages


@pytest.mark.parametrize("routed", ["a", "b"])
def test_a_pager_that_gets_one_of_two_models_is_paged_for_the_run_too(http_receiver, send, routed):
    team = Team(http_receiver, "nightly")
    triggers, filters = [{"build_status": ["failed"]}], [{"name": [routed]}]
    make_rule("One", ["table"], [{"channel": "pager"}], triggers=triggers, filters=filters)
    for _ in range(2):
        send(build(failed={"a": TYPO, "b": TYPO}))
        assert sorted(team.pages) == [routed, "nightly"]
    send(build("fix", built=[routed]))
    assert (len(team.pages), len(team.open_pages)) == (2, 1)


def test_a_pager_is_paged_for_a_failed_step_that_names_no_table(http_receiver, send):
    team = Team(http_receiver, "nightly")
    tell(team.pager)
    send(run("nightly", steps=[step("a", "failed", TYPO), {"name": "mail", "status": "failed"}]))
    assert sorted(team.pages) == ["a", "nightly"]


def test_a_pager_that_gets_the_first_table_of_an_outage_needs_no_other(http_receiver, send):
    team = Team(http_receiver, "nightly")
    make_rule("One", ["table"], [{"channel": "pager"}], filters=[{"name": ["a"]}])
    send(build(failed=dict.fromkeys("abcde", "Connection refused")))
    assert team.pages == ["a"]


def test_the_email_keeps_its_subject_and_its_one_table(smtp_receiver):
    make_user()
    mail = make_channel("mail", "email", **smtp_receiver.channel_settings)
    subscribe("nightly", mail, "ana@example.com")
    make_rule("Tables", ["table"], [{"channel": "mail", "recipients": ["ana@example.com"]}])
    report(build(failed=["a", "b"], skipped=["c"]))
    check()
    assert subjects("mail") == ["Job Failure Alert - 1 Failed Job"]
    [sent] = smtp_receiver.messages_to("ana@example.com")
    assert "Broken: a, b" in sent.get_body(("plain",)).get_content()


def test_the_link_of_one_entry_acknowledges_the_run_and_its_tables(http_receiver, send, client, operator):
    team = Team(http_receiver, "nightly")
    tell(team.pager, team.chat)
    send(build(failed=["a", "b"]))
    [link] = set(re.findall(r"/alerts/\?message=\w+", str(http_receiver.requests_to("chat")[0].json)))
    shown = client.get(link).context["filters"].open_incidents()
    client.post("/incidents/act/", {"action": "acknowledge", "incident": [incident.pk for incident in shown]})
    send()
    assert set(Incident.objects.values_list("state", flat=True)) == {"acknowledged"}
    assert team.actions == ["trigger", "trigger", "acknowledge", "acknowledge"]


def test_who_gets_only_the_run_hears_nothing_of_tables(http_receiver, send):
    team = Team(http_receiver, "nightly")
    make_hook(http_receiver, "fallback", fallback=True)
    send(build(failed=["a", "b"], skipped=["c"]))
    check()
    assert team.pages == ["nightly"]
    assert "cause" not in str(http_receiver.requests_to("chat")[0].json).lower()
    assert [(alert["title"], alert["caused_by"]) for alert in team.hooked()] == [("nightly failed", None)]
    assert sorted(log_rows()) == [("sent", "chat"), ("sent", "hook"), ("sent", "pager")]
    assert not Alert.objects.filter(kind="build_skipped").exists()


def test_who_gets_only_runs_reads_that_one_followed_another(http_receiver, send):
    team = Team(http_receiver, "nightly", "export")
    send(build(failed=["a"]))
    send(run("export", upstream=[{"name": "a", "type": "table"}]))
    nightly, export = team.hooked()
    assert (export["caused_by"], causes()["export"], team.pages) == (nightly["id"], "a", ["nightly"])


def test_what_was_skipped_is_named_and_its_owners_hear_once(http_receiver, send):
    for table, parent in {"a1": "a", "a2": "a1", "b1": "b"}.items():
        describe(table, upstream=[parent])
    tell(make_hook(http_receiver), statuses=["skipped"])
    send(build(failed=["a", "b"], skipped=["a1", "a2", "b1"]))
    summaries = dict(Alert.objects.values_list("asset__name", "summary"))
    assert summaries["a"] == "Syntax error\nSkipped because of it: a1 and a2."
    assert summaries["b1"] == "It was not built, because b failed."
    assert titles(http_receiver) == [["a1 was skipped", "a2 was skipped", "b1 was skipped"]]
    assert causes() == {"nightly": "a", "a1": "a", "a2": "a", "b1": "b"}


def test_a_repeat_is_no_news(http_receiver, send):
    team = Team(http_receiver)
    tell(team.pager, team.chat)
    send(build(failed=["a"]))
    send(build(failed=["a"], skipped=["c"]))
    assert (team.pages, team.chat_subjects) == (["a"], ["Data Alert - a failed to build"])


@pytest.mark.parametrize("error", [TYPO, 'syntax error at or near "form"', 'No column "connection" in t{}'])
def test_many_similar_typos_are_as_many_problems(send, error):
    send(build(failed={table: error.format(number) for number, table in enumerate("abcdef")}))
    assert causes() == {"nightly": "a"}


@pytest.mark.parametrize("error", ["Database Error: connection refused", "Warehouse 'ETL' is suspended"])
def test_an_outage_is_one_page(http_receiver, send, error):
    team = Team(http_receiver, "nightly")
    tell(team.pager)
    send(build(failed=dict.fromkeys("abcdefgh", error)))
    assert team.pages == ["a"]


def test_a_table_follows_the_load_that_failed_before_it(send):
    describe("a", upstream=[{"name": "load", "type": "pipeline"}])
    send(run("load"))
    send(build(failed=["a"]))
    assert causes() == {"a": "load", "nightly": "load"}
    send(build("other", failed=["a", "b"]))
    assert causes()["other"] == "b"


def test_a_tables_message_has_neither_rows_nor_other_tables_errors(http_receiver, send):
    team = Team(http_receiver)
    triggers, filters = [{"build_status": ["failed"]}], [{"name": ["a"]}]
    channels = [{"channel": c.name} for c in (team.pager, team.chat, team.hook)]
    make_rule("A", ["table"], channels, triggers=triggers, filters=filters)
    error = "Conversion Error: Could not convert string 'private' to INT32\nRow: private"
    send(build(failed={"b": "Another's error", "a": error}))
    for name in ("pager", "chat", "hook"):
        [request] = http_receiver.requests_to(name)
        body = str(request.json)
        assert [word in body for word in ("Could not convert", "private", "Another")] == [True, False, False]


def test_a_builds_own_message_has_no_rows_nor_has_its_followers(http_receiver, send):
    team, below = Team(http_receiver, "nightly"), Team(http_receiver, "export", name="below")
    send(build(failed={"a": "Conversion Error: Could not convert string 'private' to INT32"}))
    send(run("export", upstream=[{"name": "a", "type": "table"}]))
    for channel in (team.pager, team.chat, team.hook, below.chat):
        [request] = http_receiver.requests_to(channel.name)
        assert [word in str(request.json) for word in ("Could not convert", "private")] == [True, False]


@pytest.mark.parametrize(
    ("error", "told"),
    [
        (TYPO, TYPO),
        ("SQL compilation error: invalid identifier 'TOTAL'",) * 2,
        ('invalid input syntax for type integer: "Ana"', "invalid input syntax for type integer: …"),
        ("Numeric value 'O'Hara' is not recognized", "Numeric value … is not recognized"),
        ("Bad int64 value: Ana", "Bad int64 value: …"),
        (
            'Duplicate key "id: 7" violates primary key constraint',
            "Duplicate key … violates primary key constraint",
        ),
        ("Key (email)=(ana@example.com) is duplicated", "Key (email)=…"),
        ("Failing row contains (7, Ana).", "Failing row contains …"),
    ],
)
def test_values_are_left_out_of_an_error(error, told):
    assert told_error(error) == told


def test_queries_do_not_grow_with_the_tables(http_receiver):
    tell(make_hook(http_receiver), statuses=["failed", "skipped"])

    def queries(name, count):
        tables, below = ([f"{name}{kind}{n}" for n in range(count)] for kind in "fs")
        with CaptureQueriesContext(connection) as made:
            report(build(name, failed=tables, skipped=below))
            regroup()
            report(build(name, built=tables + below))
        return len(made)

    queries("first", 6)
    assert queries("few", 6) == queries("many", 18)
