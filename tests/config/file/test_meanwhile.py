"""What happens between the comparison of a file and its write, and how much that write holds."""

import sqlite3

import pytest
from auditlog.models import LogEntry
from django.db import connection, connections
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from alerts.accounts.audit.trail import Action
from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.detection.expectations.configure import save_terms, terms_of
from alerts.detection.expectations.models import Terms
from alerts.facts.catalog.models import Asset
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Plan
from alerts.routing.workflows.models import Subscription
from channels.models import Channel
from config.file import applying
from config.file.applying import apply
from config.file.private_copy import read_configuration
from config.file.sections import SECTIONS
from tests.support.configuration import EVERYTHING, SECRETS
from tests.support.factories import make_channel, make_user, report, run

ROOMS = (
    "channels: [{name: a, type: slack, url: '${SLACK_URL}'}, {name: b, type: slack, url: '${SLACK_URL}'}]\n"
)


@pytest.fixture
def meanwhile(monkeypatch):
    """Each deed is done after one draft. Returns the drafts."""

    def arrange(*deeds):
        waiting, drafts, draft = list(deeds), [], applying._draft

        def interrupted(*arguments):
            drafts.append(draft(*arguments))
            if waiting:
                with monkeypatch.context() as patch:
                    patch.setattr(applying, "_draft", draft)
                    waiting.pop(0)()
            return drafts[-1]

        monkeypatch.setattr(applying, "_draft", interrupted)
        return drafts

    return arrange


def heard():
    return sorted(Subscription.objects.values_list("asset__name", "asset__source", "channel__name"))


@pytest.mark.parametrize("entry", ["name: load", "name: load, source: airflow", "match: lo*"])
def test_a_workflow_that_a_report_creates_gets_its_entry(tocsin, meanwhile, entry):
    meanwhile(lambda: report(run("load", source="airflow")))
    tocsin.apply(ROOMS + f"workflows: [{{{entry}, alerts: [a]}}]")
    assert (heard(), Asset.objects.count()) == ([("load", "airflow", "a")], 1)


def test_a_workflow_that_gets_its_first_report_is_not_pruned(tocsin, meanwhile):
    tocsin.apply("workflows: [load, unused]")
    meanwhile(lambda: report(run("load", source="airflow")))
    assert tocsin.apply("workflows: []", "--prune") == "- workflow unused\n1 deleted.\n"
    assert Asset.objects.get().runs.count() == 1


def test_other_reports_cost_no_second_draft_and_what_they_say_stays(tocsin, meanwhile):
    tocsin.apply("workflows: [load]")
    drafts = meanwhile(lambda: report(run("other"), run("load", source="airflow", description="Loads.")))
    tocsin.apply("workflows: [{name: load, tags: [gold]}]")
    load = Asset.objects.get(name="load")
    assert (len(drafts), load.source, load.description, load.tags) == (1, "airflow", "Loads.", ["gold"])


def test_a_workflow_that_is_renamed_to_a_listed_name_gets_the_entry(tocsin, meanwhile):
    report(run("old", source="airflow"))
    renamed = Asset.objects.get()
    renamed.name = "load"
    meanwhile(renamed.save)
    tocsin.apply(ROOMS + "workflows: [{name: load, alerts: [a]}]")
    assert (heard(), Asset.objects.count()) == ([("load", "airflow", "a")], 1)


def test_no_section_keeps_what_a_dry_run_in_another_thread_could_replace(tocsin):
    tocsin.apply(EVERYTHING)
    assert {section.key: vars(section) for section in SECTIONS if vars(section)} == {}


def test_a_save_on_a_page_is_not_undone(tocsin, meanwhile):
    tocsin.apply("workflows: [load]")
    pk = Asset.objects.get().pk
    meanwhile(lambda: save_terms({pk: Terms(paused=True)}))
    tocsin.apply("workflows: [{name: load, schedule: hourly}]")
    assert terms_of([pk]) == {pk: Terms("hourly", paused=True)}


def test_a_user_who_is_added_is_changed_and_a_channel_that_is_deleted_is_refused(tocsin, meanwhile):
    tocsin.apply(ROOMS)
    meanwhile(lambda: make_user("bo@example.com", "viewer"))
    tocsin.apply("users: [{email: bo@example.com, role: operator}]")
    assert User.objects.get().role == "operator"

    meanwhile(Channel.objects.get(name="a").delete)
    assert tocsin.refusal("workflows: [{name: load, alerts: [a]}]") == [
        'line 1: Unknown channel "a". Choose from: b.'
    ]


def test_the_file_is_applied_whole_however_often_another_comes_between(tocsin, meanwhile):
    file = "workflows: [{name: x, alerts: [%s]}, {name: y, alerts: [%s]}]"
    tocsin.apply(ROOMS + file % ("a", "a"))
    others = [file % rooms for rooms in (("b", "a"), ("a", "a"), ("b", "a"))]
    drafts = meanwhile(*(lambda text=text: apply(text.encode(), {}) for text in others))
    tocsin.apply(file % ("a", "b"))
    assert (len(drafts), heard()) == (applying.ATTEMPTS, [("x", "", "a"), ("y", "", "b")])


def catalog(size, edition):
    people = [f"p{size}_{n}@example.com" for n in range(size)]
    teams = [f"{{name: t{size}_{n}, members: [{people[n - edition]}]}}" for n in range(size)]
    rooms = [f"{{name: c{size}_{n}, type: webhook, url: 'https://example.com/{n}'}}" for n in range(size)]
    workflows = [
        f"{{name: w{size}_{n}, owners: [{people[n - edition]}], upstream: [w{size}_{(n + edition) % size}], "
        f"schedule: every {edition}h, alert_after_failures: {edition + 1}, alerts: [{'ab'[edition % 2]}], "
        f"smart_alerts: {{monitored_entities: [e{edition}]}}}}"
        for n in range(size)
    ]
    tables = [f"{{name: t{size}_{n}, min_rows: {edition}}}" for n in range(size)]
    sections = {"users": [f"{{email: {one}, slack_id: U00{edition}}}" for one in people], "teams": teams}
    sections |= {"channels": rooms}
    sections |= {"workflows": workflows, "assets": tables}
    return "".join(f"{key}: [{', '.join(entries)}]\n" for key, entries in sections.items())


def test_the_write_has_as_many_statements_for_many_as_for_few(tocsin, meanwhile):
    def statements(file, *options):
        with CaptureQueriesContext(connection) as queries:
            drafted = []
            meanwhile(lambda: drafted.append(len(queries)))
            tocsin.apply(file, *options)
        return len(queries) - drafted[0]

    def story(size):
        files = catalog(size, 1), catalog(size, 1), catalog(size, 2)
        return [*map(statements, files), statements("workflows: []", "--prune")]

    tocsin.apply(ROOMS)
    tocsin.apply(catalog(1, 1))
    tocsin.apply("workflows: []", "--prune")
    assert story(3) == story(30)
    assert not Asset.objects.workflows().exists()


def test_rows_that_are_written_together_are_stored_and_audited_as_any_other(tocsin):
    def audited():
        rows = {(row.object_repr, row.action): row.changes for row in LogEntry.objects.all()}
        LogEntry.objects.all().delete()
        return rows

    file = """
    channels: [{name: bot, type: slack_bot, token: xoxb-1-abc, channel: C012ABCDEF}, %s]
    users:
    - {email: ana@example.com, contact_methods: [{type: slack, channel: bot}], %s}
    - {email: bo@example.com}
    teams: [{name: data, %s}]
    """
    room, created, changed = "{name: a, type: slack, url: '${SLACK_URL}'}", Action.CREATED, Action.CHANGED
    tocsin.apply(file % (room, "slack_id: U001, permissions: []", "members: ana@example.com"))
    first = audited()["a", created]
    assert first["url"] == ["(hidden)", "(hidden)"]
    make_channel("a2", "slack", url=SECRETS["SLACK_URL"])
    assert first.keys() == audited()["a2", created].keys()

    file %= room, "slack_id: U002, aliases: [ana]", "members: bo@example.com, channel: a"
    tocsin.apply(file)
    ana, team, trail = (
        User.objects.get(custom_permissions__isnull=True, slack_id="U002"),
        Team.objects.get(),
        audited(),
    )
    assert (ana.aliases, ana.contact_methods.get().channel.settings.channel) == (["ana"], "U002")
    assert (team.channel.name, team.members.get().email) == ("a", "bo@example.com")
    assert trail["ana@example.com", changed].keys() == {"slack_id", "aliases", "custom_permissions"}
    assert trail["data", changed].keys() == {"members", "channel"}
    assert trail["data", changed]["members"] == ["ana@example.com", "bo@example.com"]
    assert tocsin.apply(file) == "No changes.\n"
    assert "slack_id" in tocsin.refusal(file.replace("U002", "nonsense"))[0]


def test_a_dry_run_neither_writes_nor_locks(tocsin):
    with CaptureQueriesContext(connections["default"]) as queries:
        assert "to be created" in tocsin.apply(EVERYTHING, "--dry-run")
    statements = [query["sql"] for query in queries]
    assert statements
    assert [sql for sql in statements if not sql.startswith(("SELECT", "DECLARE")) or "_lock(" in sql] == []


def test_a_dry_runs_backtest_is_planned_from_tables_that_were_copied(tocsin):
    tocsin.apply(EVERYTHING)
    report(*(run(workflow.name) for workflow in Asset.objects.workflows()))
    history, read = History(timezone.now()), set()

    def note(action, table, *_):
        if action == sqlite3.SQLITE_READ:
            read.add(table)
        return sqlite3.SQLITE_OK

    def look():
        connection.connection.set_authorizer(note)
        assert Plan(history).routes

    apply(EVERYTHING.encode(), SECRETS, dry_run=True, look=look)
    # The plan's alerts are stand-ins, which have no notices anywhere.
    stored = read & set(connection.introspection.table_names())
    assert stored - {model._meta.db_table for model in read_configuration()} <= {"deliveries_notice"}
    assert "rules_rule" in stored
