from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from ruamel.yaml import YAML

from alerts.accounts.models import User
from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import Run
from alerts.routing.escalation.configure import settings_of
from alerts.routing.workflows.models import Subscription
from tests.support.factories import check, make_channel, make_user, make_workflow, report, run


@pytest.fixture(autouse=True)
def _channels(db):
    make_channel("room", "slack", url="https://hooks.example.com/room")
    make_channel("mail", "email")


def alerts():
    return sorted(Subscription.objects.values_list("asset__name", "asset__source", "channel__name"))


def upstream_of(name):
    return sorted(Asset.objects.get(name=name).upstream.values_list("name", "source"))


def test_a_name_set_up_before_its_first_report_alerts_from_every_source(tocsin, http_receiver):
    file = f"""
        channels: [{{name: hook, type: webhook, url: "{http_receiver.url("/in")}"}}]
        workflows: [{{name: daily, alerts: hook}}]
    """
    tocsin.apply(file)
    report(run("daily", source="airflow"))
    report(run("daily", source="dagster"))
    check()

    [request] = http_receiver.requests_to("/in")
    assert [alert["asset"]["source"] for alert in request.json["data"]["alerts"]] == ["airflow", "dagster"]
    assert Asset.objects.count() == 2


def test_a_name_covers_present_and_later_namesakes(tocsin):
    make_workflow("daily", "a"), make_workflow("daily", "b")
    tocsin.apply("workflows: [{name: daily, alerts: [room]}]")
    make_workflow("daily", "c")
    assert alerts() == [("daily", source, "room") for source in "abc"]


def test_an_entry_with_a_source_is_for_that_source_alone(tocsin):
    make_workflow("daily", "a")
    tocsin.apply("workflows: [{name: daily, source: b, alerts: [room]}]")
    make_workflow("daily", "c")
    assert alerts() == [("daily", "b", "room")]


def test_an_entry_with_a_source_wins_over_the_bare_name(tocsin):
    file = "workflows: [{name: daily, alerts: [room]}, {name: daily, source: test}]"
    tocsin.apply(file)
    make_workflow("daily", "prod")
    assert alerts() == [("daily", "prod", "room")]
    assert tocsin.apply(file) == "No changes.\n"


def test_an_entry_that_gains_a_source_stays_one_workflow(tocsin):
    tocsin.apply("workflows: [{name: daily, alerts: [room]}]")
    tocsin.apply("workflows: [{name: daily, source: a}]")
    make_workflow("daily", "b")
    assert alerts() == [("daily", "a", "room")]


def test_an_entry_needs_no_type_to_find_an_ingestion_pipeline(tocsin):
    report(run("sync", source="a", type="ingestion_pipeline"))
    tocsin.apply("workflows: [{name: sync, source: a, alerts: [room]}]")
    assert Subscription.objects.get().asset == Asset.objects.get(type="ingestion_pipeline")


def test_upstream_names_need_no_entry_and_are_adopted_by_reports(tocsin):
    make_workflow("seen", "a")
    tocsin.apply("workflows: [{name: load, upstream: [seen, unseen, {name: shop.orders, type: table}]}]")
    make_workflow("unseen", "b")
    assert upstream_of("load") == [("seen", "a"), ("shop.orders", "default"), ("unseen", "b")]


def test_names_stay_as_typed(tocsin):
    tocsin.apply("workflows: [007, 1.10, no, 22:00, 2027-01-01, 'null', '$${HOME}']")
    names = set(Asset.objects.values_list("name", flat=True))
    assert names == {"007", "1.10", "no", "22:00", "2027-01-01", "null", "${HOME}"}


def test_anchors_and_merge_keys_share_settings(tocsin):
    tocsin.apply("""
        x-finance: &finance {domain: Finance, alerts: [room]}
        workflows:
          - {name: a, <<: *finance}
          - {name: b, <<: *finance, domain: Tax}
    """)
    assert dict(Asset.objects.values_list("name", "domain")) == {"a": "Finance", "b": "Tax"}
    assert len(alerts()) == 2


def test_keys_left_out_stay_and_prune_removes_only_the_alerts(tocsin):
    tocsin.apply("workflows: [{name: load, owners: ana@example.com, upstream: extract, alerts: room}]")

    assert tocsin.apply("workflows: [load]") == "No changes.\n"
    assert (
        tocsin.apply("workflows: [load]", "--prune")
        == "~ workflow load\n    alerts: [room] -> []\n1 changed.\n"
    )
    assert Asset.objects.get(name="load").owners == ["ana@example.com"]
    assert upstream_of("load") == [("extract", "")]


def test_prune_keeps_run_history(tocsin):
    tocsin.apply("workflows: [{name: ran, alerts: room}, {name: never, alerts: room, upstream: before}]")
    report(run("ran"))

    assert tocsin.apply("workflows: []", "--prune").splitlines() == [
        "~ workflow ran",
        "    alerts: [room] -> []",
        "- workflow before",
        "- workflow never",
        "1 changed, 2 deleted.",
    ]
    assert Run.objects.get().asset == Asset.objects.get()
    assert "workflows" not in tocsin.export()


def test_a_saved_recipient_may_stay_after_leaving_but_cannot_be_added(tocsin):
    entry = "{name: %s, alerts: [{channel: mail, recipients: ana@example.com}]}"
    make_user()
    tocsin.apply(f"workflows: [{entry % 'old'}]")
    User.objects.all().delete()

    assert tocsin.apply(f"workflows: [{entry % 'old'}]") == "No changes.\n"
    [fault] = tocsin.refusal(f"workflows: [{entry % 'new'}]")
    assert "active users only" in fault


def test_a_channel_is_listed_once_and_only_email_takes_recipients(tocsin):
    assert tocsin.refusal("""
        workflows:
          - {name: a, alerts: [room, room]}
          - {name: b, alerts: [{channel: room, recipients: ana@example.com}]}
    """) == [
        'line 2: The channel "room" is listed twice for this workflow.',
        'line 3: "room" is a Slack channel, which takes no recipients.',
    ]


def test_the_number_of_queries_does_not_grow_with_the_workflows(tocsin):
    def queries(prefix, count):
        entry = "- {{name: {0}, tags: t, upstream: before_{0}, alerts: room}}\n"
        with CaptureQueriesContext(connection) as captured:
            tocsin.apply("workflows:\n" + "".join(entry.format(f"{prefix}{n}") for n in range(count)))
            tocsin.export()
        return len(captured)

    assert queries("few", 2) == queries("many", 60)


@pytest.mark.parametrize(
    ("written", "stored"),
    [("off", timedelta()), ("false", timedelta()), ("120m", timedelta(hours=2)), ('""', None)],
)
def test_summaries_are_off_a_length_or_the_default_and_survive_an_export(tocsin, written, stored):
    tocsin.apply("workflows: [{name: daily, summarise_repeats: 9h}]")
    tocsin.apply(f"workflows: [{{name: daily, summarise_repeats: {written}}}]")
    pk = Asset.objects.get().pk
    assert settings_of([pk])[pk].summarise_every == stored
    [workflow] = YAML(typ="safe").load("%YAML 1.1\n---\n" + tocsin.export())["workflows"]
    assert workflow.get("summarise_repeats") == {None: None, timedelta(): "off"}.get(stored, "2h")


@pytest.mark.parametrize("written", ["0", "never"])
def test_an_unclear_word_for_summaries_is_refused(tocsin, written):
    [fault] = tocsin.refusal(f"workflows: [{{name: daily, summarise_repeats: {written}}}]")
    assert "say off" in fault
