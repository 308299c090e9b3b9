import re

import pytest
from playwright.sync_api import expect

from alerts.routing.rules.models import Rule
from alerts.routing.rules.vocabulary import FILTERS
from tests.support.browser import PHONE, assert_accessible, assert_fits_width, type_into
from tests.support.factories import make_user, make_workflow, report_events
from tests.support.rules import (
    deliver_after_the_window,
    describe,
    mailed,
    make_hook,
    make_rule,
    make_team,
    result,
)


@pytest.fixture
def admin(transactional_db):
    return make_user(role="admin")


def add(page, label, noun):
    page.get_by_role("button", name=f"Add {label}", exact=True).click()
    return page.get_by_role("group", name=f"{label} {noun}", exact=True).last


def test_a_rule_is_built_tested_and_saved(visit, admin, http_receiver, smtp_receiver):
    make_hook(http_receiver, "tickets")
    for name in ("fin_orders", "fin_tmp_1", "hr"):
        make_workflow(name)
    page = visit("/rules/", admin)
    page.get_by_role("link", name="New rule").click()
    outlook = page.locator("#outlook")
    expect(page.get_by_role("button", name="Save")).to_be_disabled()

    type_into(page.get_by_label("Name", exact=True), "Finance failures")
    page.get_by_label("Pipeline", exact=True).check()
    expect(page.get_by_text("With no filter, everything matches")).to_be_visible()
    expect(outlook).to_contain_text("3 of 3 assets match now")
    expect(page.get_by_label("Schema Changes", exact=True)).to_be_hidden()
    expect(page.get_by_role("button", name="Add Updater is a bot")).to_be_visible()

    type_into(add(page, "Entity name", "filter").get_by_label("Values"), "fin_*")
    excluding = add(page, "Entity name", "filter")
    excluding.get_by_label("Effect").select_option("Exclude")
    type_into(excluding.get_by_label("Values"), "fin_tmp_*")
    expect(excluding).to_contain_text("Adding")
    page.get_by_label("Pipeline Status", exact=True).check()
    page.get_by_role("group", name="Pipeline Status values").get_by_label("Failed").check()

    channel = add(page, "Channel", "destination")
    channel.get_by_role("button", name="Send test").click()
    expect(channel).to_contain_text("Sent to tickets. Webhook answered")
    owners = add(page, "Owners", "destination")
    owners.get_by_label("Notify Downstream").check()
    type_into(owners.get_by_label("Depth"), "2", over="1")
    owners.get_by_role("button", name="Send test").click()
    expect(owners).to_contain_text(f"Sent to {admin.email}")
    add(page, "Admins", "destination").get_by_role("button", name="Remove").click()

    expect(outlook).to_contain_text(
        "unless its entity name is fin_tmp_*, notify tickets and Owners (also 2 steps"
    )
    expect(outlook).to_contain_text("1 of 3 assets matches now")
    assert_accessible(page)
    assert (Rule.objects.count(), len(http_receiver.requests), mailed(smtp_receiver)) == (0, 1, [admin.email])

    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="Finance failures")).to_be_visible()
    assert list(Rule.objects.values("sources", "filters", "triggers", "destinations")) == [
        {
            "sources": ["pipeline"],
            "filters": [{"name": ["fin_*"]}, {"name": ["fin_tmp_*"], "include": False}],
            "triggers": [{"pipeline_status": ["failed"]}],
            "destinations": [{"channel": "tickets"}, {"internal": "owners", "downstream": 2}],
        }
    ]


def test_every_new_filter_saves_just_what_was_typed(visit, admin):
    page = visit("/rules/new/", admin)
    type_into(page.get_by_label("Name", exact=True), "Typed")
    page.get_by_label("Table", exact=True).check()
    typed = [by for by in FILTERS if by not in ("bot", "severity")]
    for by in typed:
        add(page, FILTERS[by].label, "filter").get_by_label("Values").press_sequentially("finance")
    add(page, "Owners", "destination")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="Typed")).to_be_visible()
    assert Rule.objects.get().filters == [{by: ["finance"]} for by in typed]


def test_changing_the_sources_says_what_it_clears_and_revert_brings_it_back(visit, admin):
    parts = {"filters": [{"bot": True}], "triggers": [{"schema_changes": ["deleted"]}]}
    rule = make_rule(sources=["table"], destinations=[{"internal": "owners"}], **parts)
    page = visit(f"/rules/{rule.pk}/edit/", admin)
    outlook, question = page.locator("#outlook"), page.get_by_role("alertdialog")

    page.get_by_label("Pipeline", exact=True).click()
    expect(question).to_contain_text("This clears the filters and triggers.")
    question.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Unsaved changes")).to_be_hidden()

    page.get_by_label("Pipeline", exact=True).click()
    question.get_by_role("button", name="Change sources").click()
    expect(outlook).to_contain_text("On every event of any Pipeline or Table, notify Owners.")
    page.get_by_label("Metric Updates").check()
    expect(page.get_by_text("No trigger applies to Pipeline")).to_be_visible()

    page.get_by_label("Table", exact=True).click()
    expect(question).to_contain_text("This clears the triggers and destinations.")
    question.get_by_role("button", name="Change sources").click()
    expect(outlook).to_contain_text("notify nobody")
    expect(page.get_by_role("group", name="Owners destination")).to_contain_text("Removing")

    page.get_by_role("button", name="Revert").click()
    expect(outlook).to_contain_text(
        "Schema Changes (Columns deleted) of any Table whose updater is a bot, notify Owners"
    )
    expect(page.get_by_role("button", name="Save")).to_be_disabled()


def test_saving_an_untouched_part_changes_nothing_of_it(visit, admin, http_receiver):
    make_hook(http_receiver), make_hook(http_receiver, "other"), make_team("Data")
    left = make_user("left@example.com", is_active=False)
    destinations = [
        {"channel": "other"},
        {"emails": ["a@example.com", "b@example.com"]},
        {"internal": "teams", "teams": ["Data"]},
        {"internal": "users", "users": [left.email]},
        {"internal": "followers", "downstream": "all"},
    ]
    filters = [{"name": ["orders, daily", "<b>x</b>"]}, {"bot": True, "include": False}]
    parts = {"filters": filters, "triggers": [{"metric_updates": []}], "destinations": destinations}
    rule = make_rule(sources=["table"], **parts)
    page = visit(f"/rules/{rule.pk}/edit/", admin)
    page.set_viewport_size(PHONE)
    assert_fits_width(page)
    type_into(page.get_by_label("Read timeout"), "30", over=re.compile(r"^12(\.0)?$"))
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("30 s to read")).to_be_visible()
    assert Rule.objects.values(*parts).get() == parts


def test_a_failing_test_shows_on_its_rules_page_and_in_its_history(visit, admin, smtp_receiver, clock):
    describe("shop.orders", owners=[admin.email])
    rule = make_rule(
        "Quality", ["test_case"], [{"internal": "owners"}], triggers=[{"test_case_status": ["failed"]}]
    )
    report_events(result(status="success"), result(status="aborted"), result(affected_rows=12))
    deliver_after_the_window(clock)

    page = visit(f"/rules/{rule.pk}/", admin)
    expect(page.get_by_role("row").filter(has_text=admin.email)).to_contain_text("Sent")
    assert_accessible(page)
    page.get_by_role("link", name="Test not_null failed on shop.orders").click()
    page.get_by_role("link", name="History of this test").click()
    expect(page.get_by_role("row")).to_have_count(4)
    page.get_by_role("link", name="By test").click()
    expect(page.get_by_role("img", name="Recent results: 1 success, 1 aborted, 1 failed")).to_be_visible()
    assert_accessible(page)
    page.set_viewport_size(PHONE)
    assert_fits_width(page)


def test_severities_are_ticked_and_come_back_ticked(visit, admin):
    make_workflow("load", "airflow"), make_workflow("build", "dbt")
    page = visit("/rules/new/", admin)
    type_into(page.get_by_label("Name", exact=True), "Night")
    page.get_by_label("Pipeline", exact=True).check()
    severity = add(page, "Alert severity", "filter")
    severity.get_by_label("Critical").check()
    severity.get_by_label("Warning").check()
    type_into(add(page, "Source tool", "filter").get_by_label("Values"), "dbt")
    type_into(add(page, "Environment", "filter").get_by_label("Values"), "Prod, pr_*")
    page.get_by_label("Asset Changes", exact=True).check()
    page.get_by_role("group", name="Asset Changes values").get_by_label("Owners").check()
    expect(page.locator("#outlook")).to_contain_text("1 of 2 assets matches now")
    assert_accessible(page)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="Night")).to_be_visible()

    page.goto(page.url + "edit/")
    severity = page.get_by_role("group", name="Alert severity filter")
    severity.get_by_label("Warning").uncheck()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="Night")).to_be_visible()
    assert Rule.objects.values("filters", "triggers").get() == {
        "filters": [{"severity": ["critical"]}, {"source": ["dbt"]}, {"environment": ["production", "pr_*"]}],
        "triggers": [{"asset_changes": ["owners"]}],
    }
