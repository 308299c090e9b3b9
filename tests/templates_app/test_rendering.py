from dataclasses import replace

import pytest

from channels.digest import fit
from channels.message import AssetInfo, Background, RuleInfo, Wording
from channels.providers.email.compose import compose
from channels.registry import providers
from templates_app import rendering
from templates_app.handlebars import HELPERS
from templates_app.rendering import worded
from templates_app.vocabulary import completions, problems_in
from tests.support import provider_limits as limits
from tests.support.messages import failure, failures, message


def rendered(subject="", body="", items=None, html=False, **fields):
    result, remark = worded(message(items, wording=Wording(subject, body), **fields), html=html)
    assert remark == ""
    return result


def test_a_template_for_one_event_is_repeated_for_each_alert_of_a_batch():
    result = rendered(
        "{{entity.name}} failed",
        "{{publisherName}}: {{buildEntityUrl entity}}",
        failures(2),
        rules={1: RuleInfo(1, "Finance"), 2: RuleInfo(2, "Sales")},
    )

    assert result.subject == "load_orders_1 failed (and 1 more)"
    assert result.body == (
        "Finance: https://tocsin.example.com/alerts/1/\n\nSales: https://tocsin.example.com/alerts/2/"
    )


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Down:{{#each alerts}} {{entity.name}}{{/each}}", "Down: load_orders_1 load_orders_2"),
        ("{{#with entity}}{{#each @root.alerts}}{{id}}{{/each}}{{/with}}", "12"),
        ("{{length alerts}} failed", "2 failed"),
        ("{{entity.name}} of {{alerts.length}}", "load_orders_1 of 2\n\nload_orders_2 of 2"),
        ("{{#if (eq alert.id 1)}}First{{/if}}", "First\n\nload_orders_2 failed"),
    ],
)
def test_a_batch_names_every_alert_and_says_nothing_twice(body, expected):
    assert rendered(body=body, items=failures(2)).body == expected


@pytest.mark.parametrize(
    ("subject", "expected"), [("{{total}} down", "2 down"), ("Late\n\torders", "Late orders")]
)
def test_a_subject_that_speaks_for_the_batch_gets_no_count_and_is_one_line(subject, expected):
    assert rendered(subject, items=failures(2)).subject == expected


def test_a_value_that_the_event_lacks_renders_as_nothing_and_an_empty_part_keeps_the_default():
    result = rendered("{{entity.nothing}}", "[{{entity.testCaseResult.failedRows}}{{formatDate}}]")
    assert (result.subject, result.body) == ("Job Failure Alert - 1 Failed Job", "[]")
    assert rendered("Late", "{{nothing}}").body == ""


@pytest.mark.parametrize("body", ["{{entity.name}}", "{{#each alerts}}{{entity.name}}{{/each}}"])
def test_a_failure_that_has_recovered_is_still_marked(body):
    assert (
        rendered(body=body, items=[failure(state="resolved")]).body
        == "load_orders_1\nThis has recovered since."
    )


def test_nested_items_have_names_of_their_own():
    known = Background(display_name="Orders", owners=["ana@example.com"], tags=["PII"], domain="Sales")
    body = "{{#with entity}}{{#each owners}}{{displayName}}{{/each}} "
    body += "{{tags.[0].tagFQN}} {{resolveDomain domain}}{{/with}}"
    assert rendered(body=body, items=[failure(background=known)]).body == "ana@example.com PII Sales"


def test_mail_gets_the_authors_html_in_the_readers_zone_and_values_as_text():
    item = failure(error="<img src=x> & <b>")
    body = "<p><b>{{alert.summary}}</b> at {{formatDate event.timestamp}}</p><script>x()</script>"
    mail = compose(rendered(body=body, items=[item], html=True, timezone="Europe/Rome"), "tocsin@example.com")

    assert (
        "<p><b>&lt;img src=x&gt; &amp; &lt;b&gt;</b> at 2027-01-02 03:03:10</p>"
        in mail.alternatives[0].content
    )
    assert "<script" not in mail.alternatives[0].content
    assert "<img src=x> & <b> at 2027-01-02 03:03:10" in mail.body


@pytest.mark.parametrize("key", limits.CHECKS)
def test_a_storm_drops_whole_passages_and_keeps_the_count(key):
    storm = rendered(body="{{entity.name}} " + "is down. " * 30 + "End.", items=failures(1200))
    provider = providers()[key]
    digest, _ = provider.fitted(storm)

    limits.CHECKS[key](provider.prepare(provider.settings_class(url="http://127.0.0.1/"), storm).body)
    assert digest.body.endswith("End.")
    assert digest.more == f"and {1200 - digest.body.count('End.')} more"


@pytest.mark.parametrize(
    "body", ["<p>{{alert.summary}} {{alert.id}}</p>", "{{#each alerts}}{{summary}}{{/each}}"]
)
def test_a_mail_that_cannot_hold_the_wording_attaches_the_whole_list(body):
    mail = compose(rendered(body=body, items=failures(300, "e" * 400), html=True), "tocsin@example.com")

    assert len(mail.alternatives[0].content) < 80_000
    assert "load_orders_300" in mail.attachments[0].get_payload(decode=True).decode()


def test_a_single_passage_that_is_too_long_is_cut():
    digest = fit(rendered(body="word " * 100), lambda digest: len(digest.body) <= 20, most=5)
    assert (digest.body, digest.more) == ("word word word word…", "")


def test_a_batch_past_the_limits_falls_back_to_the_default_wording(monkeypatch):
    monkeypatch.setattr(rendering, "MESSAGE_LENGTH", 100)
    plain = message(failures(50))
    result, remark = worded(replace(plain, wording=Wording("Late", "{{entity.name}}")), html=False)

    assert (result.subject, result.body) == (plain.subject, "")
    assert "at most 100 characters" in remark


def test_validate_knows_the_placeholders_of_every_kind_of_alert():
    body = (
        "{{entity.testCaseResult.failedRows}} {{entity.pipelineStatus.error.errorMessage}} "
        "{{alert.details.rows}}\n"
        "{{#each event.changeDescription.fieldsDeleted}}{{#each oldValue}}{{dataType}}{{/each}}{{/each}}\n"
        "{{#each alerts}}{{title}} {{run.error}}{{/each}} {{entity.displayname}}"
    )
    [(part, problem)] = problems_in(Wording("{{emailingEntity}}", body))
    assert (part, problem.line, problem.suggestion) == ("body", 3, "entity.displayName")


def test_completion_offers_every_helper_and_only_placeholders_that_validate():
    placeholders = [entry["word"] for entry in completions() if "usage" not in entry]

    assert len(completions()) - len(placeholders) == len(HELPERS)
    assert {"entity.fullyQualifiedName", "event.userName", "publisherName"} <= set(placeholders)
    assert problems_in(Wording("", "".join(f"{{{{{word}}}}}" for word in placeholders))) == []


@pytest.mark.parametrize(
    ("type", "display_name", "expected"),
    [("table", "", "orders"), ("table", "All orders", "All orders"), ("pipeline", "", "dw.shop.orders")],
)
def test_a_table_is_shown_by_the_last_part_of_its_name(type, display_name, expected):
    table = AssetInfo(1, "table", "default", "dw.shop.orders")
    known = Background(display_name=display_name, table=table)
    item = failure(asset=AssetInfo(2, type, "default", table.name), background=known)
    body = "{{entity.displayName}} {{entity.table.displayName}} {{entity.name}}"
    assert rendered(body=body, items=[item]).body == f"{expected} orders dw.shop.orders"
