import pytest
from django.urls import reverse

from alerts.accounts.audit.actor import acting_as
from alerts.detection.judging import judge_backlog
from alerts.facts.catalog.models import Asset
from alerts.facts.events.models import Event
from alerts.incidents.alerts.models import Alert
from tests.support.configuration import tocsin as tocsin
from tests.support.factories import deliver, make_user, report, report_events, run
from tests.support.rules import alerts, describe, make_hook, make_rule, result, titles

CHANGES = [{"asset_changes": []}]


@pytest.fixture(autouse=True)
def _hook(db, http_receiver):
    make_hook(http_receiver)


def test_a_change_says_what_and_who_and_a_first_word_or_a_repeat_is_none(http_receiver):
    make_rule(sources=["table"], triggers=CHANGES)
    describe("orders", owners=["Sales", "Data"], tags=["gold"])
    describe("orders", owners=["Data", "Sales"], description="All orders")
    describe("orders", description="All orders")
    assert not Event.objects.exists()

    describe("orders", owners=["Data", "Finance"], description="Paid orders", updated_by="ana")
    deliver()
    assert titles(http_receiver) == [["The description and owners of orders changed"]]
    assert alerts("severity", "state", "incident", "summary") == [
        (
            "info",
            "resolved",
            None,
            "Changed by ana. Owners added: Finance. Owners removed: Sales. "
            'The description was "All orders", and is now "Paid orders".',
        )
    ]


@pytest.mark.parametrize("triggers", [[], [{"asset_changes": ["owners"]}], [{"metric_updates": []}]])
def test_nothing_is_kept_unless_a_rule_names_that_change(triggers):
    make_rule(sources=["table"], triggers=triggers)
    describe("orders", tags=["gold"])
    describe("orders", tags=["silver"])
    assert not Event.objects.exists()


def test_a_rule_without_triggers_does_not_get_what_another_asks_for(http_receiver):
    make_hook(http_receiver, "all")
    make_rule(sources=["table"], triggers=CHANGES)
    make_rule("All", ["table"], [{"channel": "all"}])
    describe("orders", tags=["gold"])
    describe("orders", tags=[])
    deliver()
    assert (len(titles(http_receiver)), titles(http_receiver, "all")) == (1, [])


def test_a_pipeline_is_watched_through_runs_and_events_and_bots_can_be_left_out():
    make_rule(triggers=CHANGES, filters=[{"bot": False}])
    report(run("load", "successful", source="airflow", tags=["a"]))
    describe("load", asset_type="pipeline", source="airflow", tags=["b"], is_bot=True)
    report(run("load", "successful", source="airflow", tags=["c"]))
    assert alerts("summary") == ["Changed by source airflow. Tags added: c. Tags removed: b."]


def test_a_page_and_the_file_change_it_too(client, tocsin):
    make_rule(sources=["table"], triggers=CHANGES)
    tocsin.apply('assets: [{name: orders, tags: [a], description: "One\\ntwo"}]')
    tocsin.apply("assets: [{name: orders, tags: [b]}]", "--dry-run")
    assert not Event.objects.exists()
    with acting_as("command apply"):
        tocsin.apply("assets: [{name: orders, tags: [b]}]")

    user = make_user(role="admin")
    client.force_login(user)
    url = f"{Asset.objects.get(name='orders').get_absolute_url()}edit/"
    version = client.get(url).context["form"].version
    client.post(url, {"version": version, "tags": "b", "owners": "<b>", "description": "One\r\ntwo"})
    judge_backlog()
    assert alerts("summary") == [
        "Changed by command apply. Tags added: b. Tags removed: a.",
        f"Changed by {user.email}. Owners added: <b>.",
    ]
    for page in (Alert.objects.last().get_absolute_url(), url.removesuffix("edit/")):
        assert "&lt;b&gt;" in client.get(page).text


def test_a_change_of_a_test_is_not_its_latest_result(client):
    make_rule(sources=["test_case"], triggers=CHANGES)
    report_events(result("unique", tags=["a"]))
    describe(Asset.objects.get(type="test_case").name, asset_type="test_case", tags=["b"])
    assert alerts("kind") == ["asset_changed"]
    client.force_login(make_user())
    [row] = client.get(reverse("executions:checks"), {"status": "failing"}).context["rows"]
    assert row.tally == "1 failed"


def test_the_change_helpers_of_templates_read_it(http_receiver):
    body = (
        "{{event.userName}}: {{#with (groupEventChanges event.changeDescription) as |c|}}"
        "{{#each c.updates}}{{#if (eq name 'description')}}{{textDiff oldValue newValue}}{{/if}}{{/each}}"
        "{{#each c.adds}} +{{newValue.[0].tagFQN}}{{/each}}"
        "{{#each c.deletes}} -{{oldValue.[0].name}}{{/each}}"
        "{{/with}}"
    )
    make_rule(sources=["table"], triggers=CHANGES, template_body=body)
    describe("orders", description="All orders", owners=["Sales"])
    describe("orders", description="Paid orders", owners=[], tags=["gold"], updated_by="ana")
    deliver()
    [request] = http_receiver.requests_to("hook")
    assert "ana: [-All-] [+Paid+] orders +gold -Sales" in str(request.json)
