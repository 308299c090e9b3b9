from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Activity, Alert, Incident
from alerts.incidents.causes.regroup import regroup
from alerts.insight.incident import timeline
from alerts.insight.incident.markdown import as_markdown
from alerts.insight.incident.timeline import Entry, Timeline
from alerts.routing.incidents import actions
from tests.support.causes import chain, ran
from tests.support.factories import deliver, make_user, make_workflow, report, report_events, run
from tests.support.incidents import Team, incident_of

pytestmark = pytest.mark.usefixtures("operator", "clock")


def shown(client, workflow="load"):
    return client.get(incident_of(workflow).get_absolute_url()).context


def test_the_timeline_folds_repeats_and_tells_what_was_withheld(client, clock, http_receiver):
    Team(http_receiver, "load")

    def happen(*reports):
        for one in reports:
            clock.shift(timedelta(minutes=1))
            report(run("load", **one))
            deliver()
        clock.shift(timedelta(minutes=1))

    happen(*[{"error": "no rows"}] * 4)
    actions.acknowledge([incident_of("load").pk], "bo", "on it")
    happen({"error": "no rows"}, {"error": "disk full"}, {"status": "successful"})

    entries = shown(client)["timeline"].entries
    assert [(one.heading, one.text, one.note) for one in entries if not one.destination] == [
        ("Raised", "no rows", ""),
        ("Repeated 3 times", "", ""),
        ("Acknowledged", "For 8h", "on it"),
        ("Repeated", "", ""),
        ("Raised", "disk full", ""),
        ("Reopened", "It failed with a different error", ""),
        ("Resolved", "It recovered", ""),
    ]
    before = entries[: [one.type for one in entries].index("acknowledged")]
    assert sorted((one.destination, one.heading) for one in before if one.destination) == [
        ("chat", "Held 3 times"),
        ("chat", "Sent"),
        ("hook", "Sent 4 times"),
        ("pager", "Sent"),
        ("pager", "Skipped 3 times"),
    ]


def test_a_new_page_is_not_folded_with_the_closing_of_the_one_before(client, wait, http_receiver):
    Team(http_receiver, "load")
    for error in ("no rows", "disk full"):
        report(run("load", error=error))
        for _ in range(3):
            wait(seconds=2)

    paged = [one for one in shown(client)["timeline"].entries if one.destination == "pager"]
    assert [(one.heading, one.title.startswith("Resolved")) for one in paged] == [
        ("Sent", False),
        ("Sent", True),
        ("Sent", False),
    ]


def test_destinations_are_for_those_who_may_see_the_log(client, http_receiver):
    Team(http_receiver, "load", name="secret-")
    report(run("load"))
    deliver()
    pages = [incident_of("load").get_absolute_url() + end for end in ("", "timeline.md")]
    assert ["secret-chat" in client.get(page).text for page in pages] == [True, True]
    client.force_login(make_user("bo@example.com", custom_permissions=[]))
    assert ["secret-chat" in client.get(page).text for page in pages] == [False, False]


def test_a_long_timeline_says_that_it_is_shortened(client, monkeypatch):
    monkeypatch.setattr(timeline, "MOST_READ", 3)
    report(*(ran("load", minute) for minute in range(5)))
    assert "are left out" in client.get(incident_of("load").get_absolute_url()).text


def test_what_changed_since_the_last_success(client):
    def schema(table, minute, *columns):
        at = ran("", minute)["ended_at"]
        report_events({"type": "schema", "table": table, "at": at, "columns": [{"name": c} for c in columns]})

    chain("extract", "stage", "load", "publish")
    for table in ("raw", "elsewhere"):
        schema(table, 0, "id", "old", "total")
        schema(table, 10, "id", "total")
        schema(table, 200, "id")
    make_workflow("stage").upstream.add(Asset.objects.get(name="raw"))
    report(ran("stage", 5), ran("stage", 8, "successful"))
    report(*(ran("load", minute, "successful", lasting=n) for minute, n in [(60, 4), (80, 5), (100, 30)]))
    report(ran("extract", 150), ran("unrelated", 150), ran("load", 300, lasting=45))

    changes = shown(client)["changes"]
    assert [(one.asset.name, one.summary) for one in changes.schemas] == [("raw", "Deleted: total.")]
    assert [one.title for one in changes.upstream_failures] == ["extract failed"]
    assert (changes.took, changes.usually) == (timedelta(minutes=45), timedelta(minutes=5))
    assert [asset.name for asset in shown(client, "stage")["downstream"].nearest] == ["load", "publish"]


def test_earlier_incidents_bring_their_notes_however_many_came_since(client):
    for number in range(8):
        report(ran("load", number * 100), ran("load", number * 100 + 5, "successful"))
    first = Incident.objects.earliest("opened_at")
    actions.comment([first.pk], "bo", "Restart the <b>tunnel</b>")
    report(ran("load", 900), ran("other", 0))

    page = client.get(incident_of("load").get_absolute_url())
    earlier = page.context["earlier"]
    assert (earlier.total, len(earlier.incidents), earlier.incidents[-1]) == (8, 6, first)
    assert "Restart the &lt;b&gt;tunnel&lt;/b&gt;" in page.text


def test_the_page_only_reads_and_its_queries_do_not_grow(client):
    def queries(followers):
        for number in followers:
            chain("extract", f"load {number}")
        report(ran("extract", 0), *(ran(f"load {number}", 10) for number in followers))
        regroup()
        with CaptureQueriesContext(connection) as captured:
            shown(client, "extract")
        return [query["sql"].split()[0] for query in captured]

    few = queries(range(1))
    assert (queries(range(1, 30)), set(few)) == (few, {"SELECT", "WITH"})


def test_an_incident_outlives_its_alerts(client):
    report(run("load", error="no rows"))
    Alert.objects.all().delete()
    assert "no rows" in client.get(incident_of("load").get_absolute_url()).text


@pytest.mark.parametrize("path", ["1/", "9" * 30 + "/", "1/timeline.md"])
def test_an_unknown_incident_is_not_found(client, path):
    assert client.get(f"/incidents/{path}").status_code == 404


def test_the_timeline_is_exported_on_the_readers_clock(client):
    report(run("load", error="no rows"))
    pk = incident_of("load").pk
    actions.resolve([pk], "bo", "Reran it.\nFine now.")
    Activity.objects.update(at="2027-01-05T12:00Z")
    answer = client.get(f"/incidents/{pk}/timeline.md")
    assert answer["Content-Disposition"] == f'attachment; filename="incident-{pk}.md"'
    assert answer.text.startswith(f"# Incident {pk}: `load failed`\n")
    assert answer.text.endswith(
        "- 2027-01-05 13:00:00 CET: **Resolved** by `bo`\n\n  ```text\n  Reran it.\n  Fine now.\n  ```\n"
    )


PIECES = [*"`\n\r\t *_#>|\\x", "```", "~~~", "<img src=x>", "[a](http://example.com)", "@all", "\n- ", "\n\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map(lambda pieces: "".join(pieces) + "."))
def test_users_text_stays_text_in_the_export(text):
    def outside_code(words):
        at = datetime(2027, 1, 4, tzinfo=UTC)
        incident = Incident(pk=1, title=words, asset=Asset(name=words), opened_at=at)
        entries = [Entry(at, "commented", *[words] * 5), Entry(at, "raised", text=words, alert_id=1)]
        blocks = MarkdownIt("js-default", {"html": True}).parse(
            as_markdown(incident, Timeline(entries, False))
        )
        tokens = [token for block in blocks for token in block.children or [block]]
        return [(one.type, "" if one.type in ("fence", "code_inline") else one.content) for one in tokens]

    assert outside_code(text) == outside_code("plain")
