import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from alerts.accounts.people.models import Team
from alerts.routing.rules.models import Rule
from tests.support.factories import deliver, make_user, report, report_events, run, subscribe
from tests.support.rules import describe, mailed, make_hook, make_rule, make_team, result

pytestmark = pytest.mark.django_db

FORM = {"name": "Mine", "active": "on", "connect_timeout": 10, "read_timeout": 12, "source": "pipeline"}


@pytest.fixture(autouse=True)
def admin(db, client):
    user = make_user(role="admin")
    client.force_login(user)
    return user


def destination(kind, **fields):
    return {"destination": "0"} | {f"destination-0-{k}": v for k, v in {"kind": kind, **fields}.items()}


def test_values_may_be_typed_with_commas_or_on_lines(client):
    names = {"filter": "0", "filter-0-by": "name", "filter-0-values": " fin_*, hr_*\r\n\r\nops,"}
    client.post("/rules/new/", FORM | names | destination("emails", addresses="A@example.com; b@example.com"))
    rule = Rule.objects.get()
    assert rule.filters == [{"name": ["fin_*", "hr_*", "ops"]}]
    assert rule.destinations == [{"emails": ["a@example.com", "b@example.com"]}]


def test_a_refused_save_names_every_fault_and_stores_nothing(client):
    empty = {"filter": "0", "filter-0-by": "tag", "filter-0-values": ","}
    refusal = client.post("/rules/new/", FORM | {"name": ""} | empty | destination("emails", addresses="ana"))
    assert refusal.status_code == 422
    for fault in ("Name: This field is required", "Tag: Enter at least one value", "is not an email address"):
        assert fault in refusal.text
    assert not Rule.objects.exists()


def test_a_save_over_someone_elses_overwrites_nothing(client):
    rule = make_rule("Theirs", destinations=[])
    version = rule.stamp
    rule.save()
    refusal = client.post(f"/rules/{rule.pk}/edit/", FORM | {"version": version})
    assert (refusal.status_code, Rule.objects.get().name) == (409, "Theirs")


def test_the_test_button_shows_the_real_answer_under_the_forms_timeouts(client, http_receiver):
    make_hook(http_receiver)
    http_receiver.answer("hook", delay=3)
    posted = FORM | {"read_timeout": 0.2, "test": "0"} | destination("channel", channel="hook")
    assert "Failed to send to hook. No answer" in client.post("/rules/test/", posted).text


def test_the_test_button_sends_the_forms_template_or_says_why_not(client, http_receiver):
    make_hook(http_receiver)
    posted = FORM | {"test": "0", "template": "custom"} | destination("channel", channel="hook")
    subject = {"template_subject": "{{publisherName}} saw {{entity.name}}"}
    client.post("/rules/test/", posted | subject | {"template_body": "It {{alert.run.status}}"})
    broken = client.post("/rules/test/", posted | {"template_body": "{{#if x}}"})
    assert [(r.json["data"]["subject"], r.json["data"]["body"]) for r in http_receiver.requests] == [
        ("Test: Mine saw example_workflow", "It failed"),
        ("Test message from Tocsin", None),
    ]
    assert "The default wording was used" in broken.text
    assert "template has been deleted" in client.post("/rules/test/", posted | {"template": "99"}).text


def test_testing_a_team_reaches_its_members(client, admin, smtp_receiver):
    make_team("Data", admin), make_team("Empty")
    client.post("/rules/test/", FORM | {"test": "0"} | destination("teams", teams="Data"))
    answer = client.post("/rules/test/", FORM | {"test": "0"} | destination("teams", teams="Empty"))
    assert mailed(smtp_receiver) == [admin.email]
    assert "has no active member" in answer.text


def test_a_rules_page_shows_its_own_deliveries_to_those_who_may_see_the_log(client, http_receiver):
    make_hook(http_receiver)
    subscribe("load_orders", make_hook(http_receiver, "elsewhere"))
    rule = make_rule()
    report(run())
    deliver()
    assert [row.channel_name for row in client.get(f"/rules/{rule.pk}/").context["deliveries"]] == ["hook"]
    client.force_login(make_user("bo@example.com", "viewer", custom_permissions=["view_notifications"]))
    page = client.get(f"/rules/{rule.pk}/").text
    assert "load_orders failed" in page
    assert "Webhook answered" not in page


def test_a_deleted_channel_is_flagged_and_the_rule_can_be_deleted(client, http_receiver):
    channel = make_hook(http_receiver)
    rule = make_rule()
    report(run())
    channel.delete()
    assert "no longer exists" in client.get(f"/rules/{rule.pk}/").text
    assert "hook (no longer exists)" in client.get(f"/rules/{rule.pk}/edit/").text
    client.post(f"/rules/{rule.pk}/delete/")
    assert not Rule.objects.exists()


def test_a_team_is_saved_in_the_admin(client, admin):
    client.post("/admin/rules/team/add/", {"name": "Data", "members": [admin.pk]})
    assert list(Team.objects.get().members.all()) == [admin]
    assert "already exists" in client.post("/admin/rules/team/add/", {"name": "data"}).text


def test_executions_keep_every_result_without_a_rule_and_filter_by_the_latest(client):
    report_events(*(result("mended", affected_rows=n) for n in range(40)), result("mended", "success"))
    report_events(result("broken", "success"), result("broken", "aborted"))
    strips = {row.asset.name: row.tally for row in client.get("/executions/").context["rows"]}
    assert strips == {
        "shop.orders.broken": "1 success, 1 aborted",
        "shop.orders.mended": "29 failed, 1 success",
    }
    [failing] = client.get("/executions/?status=failing&asset=x&q=%00").context["rows"]
    assert failing.asset.name == "shop.orders.broken"
    assert len(client.get("/executions/results/?status=failing&q=MENDED").context["rows"]) == 40


def test_pages_make_as_many_queries_for_many_rows_as_for_few(client, http_receiver):
    make_hook(http_receiver)
    rule = make_rule(sources=["test_case"])

    def queries(size):
        for n in range(size):
            make_rule(f"{size} {n}"), make_team(f"{size} {n}"), describe(f"t{size}{n}")
        report_events(*(result(table=f"t{size}{n}") for n in range(size)))
        paths = [
            "rules/",
            f"rules/{rule.pk}/",
            f"rules/{rule.pk}/edit/",
            "executions/",
            "executions/results/",
        ]
        with CaptureQueriesContext(connection) as captured:
            assert {client.get(f"/{path}").status_code for path in [*paths, "admin/rules/team/"]} == {200}
        return len(captured)

    assert queries(2) == queries(12)
