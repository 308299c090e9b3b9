"""Templates on rules, from a report to the receiver."""

import threading

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from channels.message import Wording
from deliveries import attempt
from templates_app.models import SavedTemplate
from tests.support.factories import check, deliver, log_rows, make_user, report, report_events, run
from tests.support.rules import (
    deliver_after_the_window,
    describe,
    make_hook,
    make_rule,
    result,
    schema,
)

pytestmark = pytest.mark.django_db
CUSTOM = {"template_subject": "{{entity.name}} failed", "template_body": "Says {{publisherName}}"}


def words(receiver):
    return sorted((r.json["data"]["subject"], r.json["data"]["body"]) for r in receiver.requests)


def test_the_receiver_and_the_log_get_the_templates_wording_and_a_webhook_keeps_its_alerts(http_receiver):
    make_hook(http_receiver)
    make_rule("Finance", **CUSTOM)
    report(run())
    deliver()

    assert words(http_receiver) == [("load_orders failed", "Says Finance")]
    assert http_receiver.requests[0].json["data"]["alerts"][0]["run"]["status"] == "failed"
    assert log_rows("status", "subject") == [("sent", "load_orders failed")]


@pytest.mark.parametrize("saved", [False, True])
def test_a_destination_hears_once_for_each_template_however_many_rules_use_it(saved, http_receiver):
    make_hook(http_receiver, pace="check")
    shared = CUSTOM
    if saved:
        shared = {
            "saved_template": SavedTemplate.objects.create(
                name="T", subject="S", body="Says {{publisherName}}"
            )
        }
    make_rule("A", **shared)
    make_rule("B", **shared)
    make_rule("C", template_body="Other")
    report(run())
    check()

    assert sorted(body for _, body in words(http_receiver)) == ["Other", "Says A"]


@pytest.mark.parametrize("before", [{}, CUSTOM])
def test_editing_a_template_does_not_send_an_alert_again(before, http_receiver):
    make_hook(http_receiver)
    rules = [make_rule(name, **before) for name in "AB"]
    report(run())
    deliver()
    for rule in rules:
        rule.use_template(Wording("New words"))
        rule.save()
    check()

    assert len(http_receiver.requests) == 1


def test_a_waiting_message_takes_the_template_as_it_is_when_sent(http_receiver):
    make_hook(http_receiver)
    rule = make_rule(**CUSTOM)
    report(run())
    rule.use_template(Wording("Mended"))
    rule.save()
    deliver()

    assert words(http_receiver) == [("Mended", None)]


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda rule: None, "the template's body failed"),
        (lambda rule: rule.delete(), "its rule has been deleted"),
    ],
)
def test_if_rendering_fails_the_default_wording_is_sent_and_the_log_says_why(spoil, why, http_receiver):
    make_hook(http_receiver)
    rule = make_rule(template_subject="Mine", template_body="{{alert.run.error}}" * 2000)
    report(run(error="e" * 2000))
    spoil(rule)
    deliver()

    assert words(http_receiver) == [("Job Failure Alert - 1 Failed Job", None)]
    [(status, reason)] = log_rows("status", "reason")
    assert status == "sent"
    assert f"The default wording was used, because {why}" in reason


def test_rendering_happens_away_from_the_thread_that_holds_the_locks(http_receiver, monkeypatch):
    seen, worded = [], attempt.worded

    def watched(*args, **kwargs):
        found = worded(*args, **kwargs)
        seen.append((threading.current_thread().name[:4], connection.connection))
        return found

    monkeypatch.setattr(attempt, "worded", watched)
    make_hook(http_receiver)
    make_rule(**CUSTOM)
    report(run())
    deliver()

    assert seen == [("send", None)]


def test_a_template_costs_two_queries_whatever_the_number_of_alerts(http_receiver, clock):
    def queries(count):
        report(*(run(f"load_{n}") for n in range(count)))
        clock.shift(2)
        with CaptureQueriesContext(connection) as captured:
            deliver()
        return sum(
            q["sql"].count('FROM "catalog_asset"') + q["sql"].count('FROM "rules_rule"') for q in captured
        )

    make_hook(http_receiver)
    rule = make_rule()
    plain = queries(3)
    rule.use_template(Wording("{{entity.name}}"))
    rule.save()

    assert (plain, queries(3), queries(40)) == (0, 2, 2)


def test_a_template_written_for_openmetadata_describes_schema_drift(smtp_receiver):
    make_user()
    body = """
    <p>{{event.userName}} changed the {{camelCaseToTitle event.entityType}} {{entity.fullyQualifiedName}}.</p>
    {{#with (groupEventChanges event.changeDescription) as |changes|}}
      {{#each changes.deletes}}<p>Lost {{name}}: {{#each oldValue}}<b>{{name}}</b>{{/each}}</p>{{/each}}
      {{#each changes.updates}}<p>{{name}}: {{textDiff oldValue newValue}}</p>{{/each}}
    {{/with}}"""
    make_rule(sources=["table"], destinations=[{"emails": ["ana@example.com"]}], template_body=body)
    narrowed = schema(updated_by="bo") | {"columns": [{"name": "id", "type": "bigint"}]}
    report_events(schema("id", "total"), narrowed)
    deliver()

    html = smtp_receiver.messages[0].get_body(["html"]).get_content()
    for expected in (
        "bo changed the Table shop.orders.",
        "Lost columns: <b>total</b>",
        "columns.id.dataType: <s>int</s>",
    ):
        assert expected in html


def test_a_test_result_has_its_tables_owners_and_never_the_message_that_may_quote_rows(http_receiver, clock):
    make_hook(http_receiver)
    describe("shop.orders", owners=["Finance"])
    body = (
        "{{entity.table.name}} {{entity.owners.[0].name}} {{entity.testCaseResult.testCaseStatus}} "
        "{{entity.testCaseResult.failedRows}}\n{{this}}"
    )
    make_rule(sources=["test_case"], template_body=body)
    report_events(result(affected_rows=12, message="card 4111"))
    deliver_after_the_window(clock)

    [(_, text)] = words(http_receiver)
    assert text.startswith("shop.orders Finance Failed 12\n{")
    assert "card 4111" not in text
