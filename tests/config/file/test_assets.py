import pytest

from alerts.facts.catalog.models import Asset
from alerts.routing.workflows.models import Subscription
from tests.support.configuration import assert_survives_a_move
from tests.support.factories import report, report_events, run

ORDERS = {"type": "asset", "name": "orders", "owners": ["data"], "domain": "Shop", "upstream": ["raw"]}


def test_a_file_describes_the_table_that_tools_later_report(tocsin):
    text = "assets: [{name: orders, owners: Ana@example.com, upstream: [raw, {name: raw, type: topic}]}]"
    tocsin.apply(text)
    assert tocsin.apply(text, "--prune") == "No changes.\n"
    report_events(ORDERS)
    orders = Asset.objects.get(name="orders")
    assert orders.owners == ["ana@example.com", "data"]
    assert set(orders.upstream.values_list("name", "type")) == {("raw", "table"), ("raw", "topic")}


def test_only_what_people_edited_is_exported(tocsin):
    report_events(ORDERS, {"type": "test_result", "table": "orders", "test": "unique", "status": "pass"})
    assert tocsin.export() == ""
    Asset.objects.filter(name="orders").update(owners=["data", "finance"], tags=["gold"])
    Asset.objects.filter(type="test_case").update(domain="Quality")
    Asset.objects.get(name="raw").upstream.add(
        Asset.objects.create(name="in", source="default", type="topic")
    )
    assert tocsin.export().splitlines() == [
        "assets:",
        "  - name: orders",
        "    tags: [gold]",
        "    owners: [data, finance]",
        "  - name: orders.unique",
        "    type: test_case",
        "    domain: Quality",
        "  - name: raw",
        "    upstream:",
        "      - name: in",
        "        type: topic",
    ]
    assert_survives_a_move(tocsin)


@pytest.mark.parametrize("section", ["assets", "services"])
@pytest.mark.parametrize("keys", ["", ", alerts: mail"])
def test_a_workflow_that_is_upstream_of_another_kind_stays_one_workflow(tocsin, section, keys):
    tocsin.apply(f"""
        channels: [{{name: mail, type: slack, url: "${{SLACK_URL}}"}}]
        workflows: [{{name: load{keys}}}]
        {section}: [{{name: orders, upstream: [{{name: load, type: pipeline}}]}}]
    """)
    report(run("load", "successful", source="airflow"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHANNEL_MAIL_URL", "https://example.com/in")
        assert_survives_a_move(tocsin)
    report(run("load", "successful", source="airflow"))
    assert Asset.objects.get(name="orders").upstream.get() == Asset.objects.get(name="load")
    assert Subscription.objects.count() == bool(keys)


def test_a_workflow_belongs_in_its_own_section(tocsin):
    [fault] = tocsin.refusal("assets: [{name: load, type: pipeline}]")
    assert fault.startswith("line 1: type:")
