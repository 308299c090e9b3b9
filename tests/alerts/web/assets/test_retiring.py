from playwright.sync_api import expect

from alerts.facts.catalog.models import Asset
from tests.support.browser import assert_accessible
from tests.support.factories import make_user, make_workflow, report, run


def test_assets_are_retired_from_the_list_and_revived_on_their_page(visit):
    report(run("old_load"), run("old_export"), run("current"))
    page = visit("/assets/", make_user())
    for name in ("old_load", "old_export"):
        page.get_by_label(f"Select {name}").check()
    page.get_by_role("button", name="Retire selected").click()
    assert_accessible(page)
    page.get_by_role("alertdialog").get_by_role("button", name="Retire").click()
    expect(page.get_by_text("2 assets retired")).to_be_visible()
    expect(page.get_by_role("link", name="old_load")).to_have_count(0)
    expect(visit("/workflows/").get_by_role("article")).to_have_count(1)

    visit("/assets/?state=retired").get_by_role("link", name="old_load").click()
    expect(page.get_by_text("Nothing is expected of it")).to_be_visible()
    page.get_by_role("button", name="Revive").click()
    page.get_by_role("button", name="Retire").first.click()
    assert [asset.name for asset in Asset.objects.retired()] == ["old_export"]


def test_a_viewer_cannot_retire(client, db):
    client.force_login(make_user(role="viewer"))
    workflow = make_workflow("load")
    assert b"Retire" not in client.get(workflow.get_absolute_url()).content
    assert client.post("/assets/retire/", {"asset": workflow.pk}).status_code == 403
