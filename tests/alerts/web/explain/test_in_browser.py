from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from alerts.routing.rules.editing import save_rule
from alerts.routing.rules.models import Rule
from alerts.routing.workflows.models import Subscription
from tests.support.browser import PHONE, assert_accessible, assert_fits_width, type_into
from tests.support.factories import check, make_user, make_webhook, make_workflow, report, run


def test_run_history_leads_to_the_explanation_and_forms_backtest_unsaved_values(visit, http_receiver):
    make_webhook(http_receiver, "ops")
    make_webhook(http_receiver, "finance", workflows=(), pace="immediate")
    rule = Rule(name="Money", sources=["pipeline"], filters=[{"name": ["finance_*"]}])
    rule.destinations = [{"channel": "finance"}]
    save_rule(rule)
    report(run(ended_at=(timezone.now() - timedelta(days=3)).isoformat()), run(run_id="a&b <i>"))
    check()

    page = visit(make_workflow("load_orders").get_absolute_url(), make_user(role="admin"))
    page.locator(".w-runs").get_by_role("link", name="Explain").first.click()
    expect(page.locator(".t-note")).to_contain_text("It was sent. To ops")
    expect(page.locator(".timeline")).to_contain_text("Run a&b <i> of load_orders")
    page.get_by_label("Channel", exact=True).select_option("finance")
    page.get_by_role("button", name="Explain").click()
    expect(page.locator(".t-note")).to_contain_text("does not pass the filter")
    assert_accessible(page)
    wide = page.viewport_size
    page.set_viewport_size(PHONE)
    assert_fits_width(page)
    page.set_viewport_size(wide)

    visit("/workflows/")
    first_row = page.locator("#backtest tbody tr").first
    page.locator("[hx-get$='/alerts/']").first.click()
    page.get_by_role("checkbox", name="finance").check()
    page.get_by_role("button", name="Backtest").click()
    expect(first_row).to_contain_text("finance 2 (today 0)", use_inner_text=True)
    page.get_by_role("checkbox", name="finance").uncheck()
    expect(page.locator("#backtest")).to_be_empty()
    assert Subscription.objects.count() == 1

    visit(f"/rules/{rule.pk}/edit/")
    type_into(page.locator("[name^=filter-][name$=-values]").first, "load_*", over="finance_*")
    page.get_by_role("button", name="Backtest").click()
    expect(first_row).to_contain_text("finance 2 (today 0)", use_inner_text=True)
    page.get_by_role("button", name="Count every destination").click()
    expect(page.locator("#backtest details")).to_contain_text("ops", use_inner_text=True)
    expect(page.locator("#backtest summary")).to_be_focused()
    expect(first_row).to_contain_text("finance 2 (today 0)", use_inner_text=True)
    assert Rule.objects.get().filters == [{"name": ["finance_*"]}]
