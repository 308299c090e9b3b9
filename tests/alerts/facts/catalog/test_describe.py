import pytest

from alerts.facts.catalog.models import Asset
from tests.support.factories import report, report_events, run

pytestmark = pytest.mark.django_db


def tell(source="dbt", **details):
    report_events({"type": "asset", "name": "shop.orders", "source": source, **details})
    return Asset.objects.get(name="shop.orders")


def upstream(asset):
    return sorted(asset.upstream.values_list("type", "source", "name"))


def test_absent_means_unchanged_and_empty_withdraws():
    tell(owners="ana@example.com, Finance", tags=["gold"], domain="sales", link="https://example.com/t")
    table = tell(tags=[], domain=None)
    assert (table.owners, table.tags) == (["ana@example.com", "Finance"], [])
    assert (table.domain, table.url) == ("sales", "https://example.com/t")


def test_a_table_is_one_asset_whoever_names_it():
    declared = Asset.objects.create(name="shop.orders", type="table", source="warehouse")
    assert tell("dbt") == tell("spark") == declared


def test_a_tool_withdraws_only_what_it_alone_said():
    Asset.objects.create(name="shop.orders", type="table", owners=["by-hand", "both"])
    tell("dbt", owners=["both", "shared", "own"], upstream=["a", "b"])
    tell("spark", owners=["shared"], upstream=["b", "c"])
    table = tell("dbt", owners=["new"], upstream=[])
    assert table.owners == ["by-hand", "both", "shared", "new"]
    assert [name for *_, name in upstream(table)] == ["b", "c"]


def test_saying_the_same_again_does_not_undo_an_edit():
    tell(owners=["airflow"], domain="sales")
    Asset.objects.update(owners=["ana@example.com"], domain="finance")
    table = tell(owners=["airflow"], domain="sales")
    assert (table.owners, table.domain) == (["ana@example.com"], "finance")


def test_a_late_report_does_not_replace_a_newer_one():
    tell(owners=["new"], at="2026-03-02T00:00:00Z")
    table = tell(owners=["old"], tags=["gold"], at="2026-03-01T00:00:00Z")
    assert (table.owners, table.tags) == (["new"], ["gold"])


def test_details_ride_on_a_run():
    links = ["extract", "load", {"name": "raw.orders", "type": "table"}, {"name": "sync", "source": "cron"}]
    report(run("load", source="airflow", followers=["ana@example.com"], upstream=links))
    workflow = Asset.objects.get(name="load")
    assert workflow.followers == ["ana@example.com"]
    assert upstream(workflow) == [
        ("pipeline", "airflow", "extract"),
        ("pipeline", "cron", "sync"),
        ("table", "default", "raw.orders"),
    ]
