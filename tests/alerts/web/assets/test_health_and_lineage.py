import random

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from alerts.facts.catalog.models import Asset
from alerts.web.lineage.folding import Side, choose
from tests.support.browser import assert_accessible, assert_fits_width
from tests.support.builds import build
from tests.support.factories import make_user, make_workflow, report, report_events, run
from tests.support.lineage import describe_warehouse
from tests.support.rules import describe, result


def address(name):
    return Asset.objects.get(name=name).get_absolute_url()


def healths(client, name, query=""):
    drawing = client.get(f"/assets/{Asset.objects.get(name=name).pk}/lineage/?{query}").context["drawing"]
    return {box.standing.name: box.look.label for box in drawing.boxes}


@pytest.fixture
def viewer(db, client):
    client.force_login(user := make_user(role="viewer"))
    return user


def test_health_comes_from_incidents_tests_and_what_is_upstream(client, viewer):
    describe("revenue", upstream=["orders", "refunds"])
    describe("report", upstream=["revenue", "visits"])
    describe("orders", upstream=["report"])  # a cycle
    Asset.objects.get(name="refunds").upstream.add(make_workflow("load"))
    assert set(healths(client, "revenue").values()) == {"Healthy", "No runs yet"}
    report(run("load"))
    report_events(result(table="visits"))
    assert healths(client, "report", "depth=1") == {
        "load": "Failing",
        "visits": "Warning",
        **dict.fromkeys(["refunds", "revenue", "report", "orders"], "Affected"),
    }
    assert "is failing, 2 steps upstream" in client.get(address("revenue")).text
    assert "1 of 1 test did not pass" in client.get(address("visits")).text
    report(run("load", "successful"))
    report_events(result(table="visits", status="success"))
    assert set(healths(client, "report", "depth=all&unfold=²&unfold=0").values()) == {"Healthy"}


def test_the_queries_do_not_grow_with_the_lineage(client, viewer):
    counts = []
    for each in (2, 60):
        describe_warehouse(each)
        report(build(failed=[f"shop.raw.raw_{n}" for n in range(each)]))
        report_events(*(result(f"test_{n}", table="shop.core.core_0") for n in range(each)))
        page = address("shop.core.core_0")
        with CaptureQueriesContext(connection) as queries:
            assert {client.get(url).status_code for url in (page, f"{page}lineage/?depth=all")} == {200}
        counts.append(len(queries))
    assert counts[1] <= counts[0]


@pytest.mark.parametrize("seed", range(10))
def test_what_is_drawn_is_connected_small_and_leads_to_the_nearest_fault(seed):
    chance = random.Random(seed)
    side = Side.of({pk: chance.sample(range(300), chance.choice([1, 2, 40])) for pk in range(300)}, 0)
    broken = set(chance.sample(range(1, 300), 20))
    drawn = choose(0, [side], 2, [], dict.fromkeys(broken, False), lambda pk: (pk not in broken, str(pk)))
    assert len(drawn) < 60
    assert next(pk for pk in side.came_from if pk in broken) in drawn
    within = {pk: [other for other in side.links[pk] if other in drawn] for pk in drawn}
    assert Side.of(within, 0).came_from.keys() == drawn.keys()


def test_neither_a_report_nor_the_file_ends_a_follow(client, viewer, tmp_path):
    describe("revenue", followers=["Finance"])
    client.post(f"{address('revenue')}follow/")
    describe("revenue", followers=[])
    (file := tmp_path / "tocsin.yaml").write_text(
        "assets:\n  - {name: revenue, type: table, followers: []}\n"
    )
    call_command("apply", str(file), "--prune")
    assert [follow.asset.name for follow in viewer.follows.all()] == ["revenue"]


def test_a_consumer_finds_what_is_broken_and_follows(visit, smtp_receiver):
    describe_warehouse()
    report(build(failed=["shop.raw.raw_7"]))
    page = visit(address("shop.mart.mart_7"), make_user(role="viewer"))
    graph, boxes = page.get_by_role("region", name="Lineage graph"), page.locator(".l-box")
    expect(page.get_by_role("region", name="Health")).to_contain_text("is failing, 3 steps upstream")
    page.get_by_role("button", name="Go to the next broken asset").click()
    graph.scroll_into_view_if_needed()
    expect(graph.get_by_role("link", name="shop.raw.raw_7: Failing")).to_be_in_viewport()
    drawn, width = boxes.count(), graph.locator("svg").bounding_box()["width"]
    graph.press("+")
    assert graph.locator("svg").bounding_box()["width"] > width
    graph.locator(".l-fold").first.press("Enter")
    expect(boxes).not_to_have_count(drawn)
    assert_accessible(page)

    page.set_viewport_size({"width": 375, "height": 800})
    page.get_by_role("button", name="Follow").click()
    expect(page.get_by_role("region", name="Who hears of failures")).to_contain_text("ana@example.com")
    expect(graph).to_be_visible()
    assert_fits_width(page)
    page.get_by_role("link", name="List", exact=True).click()
    expect(page.get_by_role("row").filter(has_text="3 steps upstream")).to_contain_text("Failing")
    assert_accessible(page)

    page.get_by_role("link", name="Following").click()
    assert_accessible(page)
    page.get_by_role("button", name="Unfollow shop.mart.mart_7").click()
    expect(page.get_by_text("You follow nothing yet")).to_be_visible()
