import os
import subprocess

from playwright.sync_api import expect

from alerts.detection.judging import judge_backlog
from alerts.routing.rules.models import Rule
from channels.models import Channel
from deliveries.models import LogEntry, Notice
from tests.support.browser import assert_accessible, type_into
from tests.support.factories import check, deliver, log_rows, make_user, report, report_events, run
from tests.support.programs import find_program
from tests.support.rules import result

PATH = "/workflows/checklist/"


def test_from_an_empty_installation_to_every_failure_reaching_someone(
    visit, live_server, settings, http_receiver, console_errors
):
    settings.BASE_URL = live_server.url
    http_receiver.answer("gone", status=404)
    page = visit("/", make_user(role="admin"))
    page.get_by_role("link", name="Get your first alert").click()
    checklist = page.get_by_role("region", name="Get your first alert")
    expect(checklist).to_contain_text("0 of 3 done")
    assert_accessible(page)
    expect(page.get_by_label("Slack")).to_be_checked()
    page.get_by_label("Discord").check()
    expect(checklist).not_to_contain_text("api.slack.com")

    url = page.get_by_label("Webhook URL")
    type_into(url, http_receiver.url("gone"))
    url.press("Enter")
    expect(checklist).to_contain_text("The test message failed")
    assert not Channel.objects.exists()
    assert all("422" in error for error in console_errors)
    console_errors.clear()
    type_into(url, http_receiver.url("room"), over=http_receiver.url("gone"))
    url.press("Enter")

    page.get_by_role("button", name="Fill in a new token").click()
    expect(checklist).to_contain_text("Bearer tocsin_")
    find_program("curl")
    command = checklist.locator("pre").inner_text()
    subprocess.run(command, shell=True, check=True, env={"PATH": os.environ["PATH"]})
    judge_backlog()
    expect(checklist).to_contain_text("2 of 3 done")
    deliver()
    expect(page.get_by_text("Every failed or missed run in production now reaches someone")).to_be_visible()
    assert log_rows() == [("failed", "Discord"), ("sent", "Discord"), ("sent", "Discord")]
    LogEntry.objects.all().delete()
    assert "first alert" not in page.request.get(page.url).text()


def test_by_email_a_failure_that_came_first_is_sent_and_so_is_a_failed_test(client, db, smtp_receiver):
    client.force_login(make_user(role="admin"))
    report(run())
    assert client.post(f"{PATH}channel/", {"type": "email", "data_too": "on"}).status_code == 204
    assert "Send it now" in client.get("/workflows/").text
    client.post(f"{PATH}send/")
    deliver()
    assert "Your first alert has arrived" in client.get("/workflows/").text
    assert log_rows("status", "recipient") == [("sent", "ana@example.com")] * 2
    report_events(result())
    check()
    assert Notice.objects.get(rule_id=Rule.objects.get().pk).address == "ana@example.com"


def test_a_wrong_url_or_type_stores_nothing(client, db):
    client.force_login(make_user(role="admin"))
    for given in ({"type": "slack", "url": "hooks"}, {"type": "slack"}, {"type": "pagerduty", "url": "x"}):
        answer = client.post(f"{PATH}channel/", given | {"data_too": "on"})
        assert (answer.status_code, "t-error" in answer.text) == (422, True)
    assert (Channel.objects.count(), Rule.objects.count()) == (0, 0)
