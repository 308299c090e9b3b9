from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta

import pytest
from django.apps import apps
from django.db import connection
from django.db.models.deletion import Collector
from django.utils import timezone

from alerts.detection.check.models import Check
from alerts.detection.judging import judge_backlog
from alerts.facts.catalog.models import Asset
from alerts.facts.events.models import Event
from alerts.facts.workflows import store
from alerts.facts.workflows.models import Run
from alerts.facts.workflows.reports import RUN_REPORTS
from alerts.incidents.alerts.models import Activity, Alert, CheckedRange, Incident, Mute, Telling
from alerts.insight.explain.models import Version
from alerts.insight.explain.versions import ChoiceHistory, rules_at
from alerts.routing.incidents import actions
from alerts.routing.raising import acknowledge
from alerts.routing.rules.editing import save_rule
from alerts.routing.workflows.subscriptions import save_choices
from alerts.system.retention import pruning as tasks
from alerts.system.retention.policy import EXPIRING, OTHERWISE
from channels.models import Channel
from deliveries.models import Envelope, LogEntry, Notice
from tests.support.factories import check, heard, make_channel, make_webhook, report, report_events, run
from tests.support.incidents import Team, incident_of
from tests.support.rules import make_rule

pytestmark = pytest.mark.django_db


def prune_after(clock, days):
    clock.shift(timedelta(days=days))
    tasks.prune(timezone.now())


def run_ids():
    return set(Run.objects.values_list("run_id", flat=True))


def test_every_model_has_a_stated_retention():
    stated = {model._meta.concrete_model._meta.label for model in EXPIRING}.union(*OTHERWISE.values())
    models = [model._meta for model in apps.get_models() if not model._meta.proxy]
    missing = [meta.label for meta in models if not {meta.label, meta.app_label} & stated]
    assert not missing, "State their retention in alerts/system/retention/policy.py"


def test_the_time_of_an_alerts_first_check_is_kept_as_long_as_the_alert(clock):
    report(run("recovers"))
    check()
    report(run("stays_down"), run("recovers", "successful"))
    second = check()
    prune_after(clock, 91)
    assert [alert.checked_at for alert in Alert.objects.all()] == [second.at]
    assert CheckedRange.objects.count() == 1


@pytest.mark.parametrize(
    ("size", "milliseconds", "expected"),
    [(100, 0, 200), (400, 80, 500), (1_600, 10, 2_000), (2_000, 400, 500), (200, 5_000, 100)],
)
def test_a_step_is_sized_to_hold_the_locks_for_a_tenth_of_a_second(size, milliseconds, expected):
    assert tasks.next_size(size, timedelta(milliseconds=milliseconds)) == expected


def test_finished_history_goes_after_90_days_and_its_repeat_alerts_nobody(clock, http_receiver, monkeypatch):
    monkeypatch.setattr(tasks, "ROWS_AT_ONCE", 2)
    make_webhook(http_receiver)
    failures = [run(run_id=f"old-{n}") for n in range(3)]
    report(*failures)
    check()
    report(run(run_id="latest", status="successful"))
    check()

    prune_after(clock, 89)
    assert (len(run_ids()), Alert.objects.count()) == (4, 3)
    prune_after(clock, 2)
    assert run_ids() == {"latest"}
    assert [model.objects.count() for model in (Alert, Notice, Envelope, LogEntry, Check)] == [0, 0, 0, 0, 1]

    report(*failures, run(run_id="new"))
    check()
    assert heard(http_receiver)[1:] == [["new"]]
    assert run_ids() == {"latest", "new"}


def test_a_deleted_success_resolves_nothing_when_repeated_but_may_still_fail(clock):
    report(run(run_id="old", status="successful"))
    report(run(run_id="open"))
    prune_after(clock, 91)
    report(run(run_id="old", status="successful"))
    assert Alert.objects.unresolved().count() == 1
    report(run(run_id="old", status="failed"))
    assert Alert.objects.unresolved().count() == 2


def test_what_is_open_under_way_or_undelivered_stays(clock, http_receiver):
    make_webhook(http_receiver, workflows=["told", "waiting"], pace="immediate")
    report(run("told", run_id="open"), run("told", run_id="acknowledged"))
    check()
    acknowledge([Alert.objects.get(run__run_id="acknowledged").pk], "ana@example.com")
    report(run("waiting", run_id="undelivered"), run("waiting", "running", run_id="running"))
    Alert.objects.filter(run__run_id="undelivered").update(state="resolved", resolved_at=timezone.now())
    report(run("told", "skipped", run_id="latest"), run("waiting", "skipped", run_id="latest"))
    models = (Run, Alert, Notice, Envelope, LogEntry)
    before = [model.objects.count() for model in models]
    assert all(before)

    prune_after(clock, 1000)
    assert [model.objects.count() for model in models] == before


def test_an_asset_keeps_its_last_event_and_a_deleted_one_does_not_come_back(clock):
    old = {"type": "test_result", "test": "not_null", "status": "failed", "run_id": "1"}
    report_events(old)
    report_events(old | {"status": "success", "run_id": "2"})
    prune_after(clock, 91)
    assert Event.objects.get().status == "success"
    report_events(old)
    assert Event.objects.get().status == "success"


def test_an_ended_mute_goes_unless_a_file_lists_it_or_it_skipped_runs(clock):
    for name, fields in {"deploy": {}, "listed": {"from_file": True}, "rest": {"skip_runs": True}}.items():
        Mute.objects.create(name=name, assets=["*"], end=timezone.now() + timedelta(days=2), **fields)
    prune_after(clock, 91)
    assert Mute.objects.count() == 3
    prune_after(clock, 2)
    assert set(Mute.objects.values_list("name", flat=True)) == {"listed", "rest"}


def test_history_can_be_kept_for_ever(clock, settings):
    settings.KEEP_HISTORY = None
    report(run(status="successful"), run(status="successful"))
    prune_after(clock, 1000)
    assert Run.objects.count() == 2


@pytest.fixture
def expired_run(clock):
    report(run(run_id="old", status="successful"), run(run_id="latest", status="skipped"))
    clock.shift(timedelta(days=91))


def store_late(status="failed", **fields):
    store.store_runs(RUN_REPORTS.validate_python([run(run_id="old", status=status, **fields)]))


def test_a_status_is_stored_though_its_run_is_deleted_in_the_middle_of_the_request(expired_run, monkeypatch):
    lock = store._lock_attempts

    def prune_first(*arguments):
        tasks.prune(timezone.now())
        assert run_ids() == {"latest"}
        return lock(*arguments)

    monkeypatch.setattr(store, "_lock_attempts", prune_first)
    store_late()
    judge_backlog()
    assert Alert.objects.get().run.run_id == "old"


def test_a_run_stays_until_its_late_status_is_judged(expired_run, monkeypatch):
    monkeypatch.setattr(tasks, "judge_backlog", lambda: store_late("running"))
    tasks.prune(timezone.now())
    assert run_ids() == {"old", "latest"}


@pytest.mark.django_db(transaction=True)
def test_a_status_that_arrives_while_its_run_is_being_deleted_alerts(expired_run, monkeypatch):
    def arrive():
        store_late()
        connection.close()

    def delete_after_an_arrival(collector):
        if Run in collector.data and not arriving:
            arriving.append(pool.submit(arrive))
            wait(arriving, timeout=0.5)  # it is stored by now, unless it has to wait for the deletion
        return delete(collector)

    arriving, delete = [], Collector.delete
    monkeypatch.setattr(Collector, "delete", delete_after_an_arrival)
    with ThreadPoolExecutor() as pool:
        tasks.prune(timezone.now())
    arriving[0].result()
    judge_backlog()
    assert Alert.objects.get().run.run_id == "old"


def test_earlier_rules_and_choices_stay_only_while_they_explain_something(clock, http_receiver):
    def save(name):
        clock.shift(timedelta(days=1))
        rule.name = name
        save_rule(rule)
        save_choices({asset_id: {make_channel(name, url=http_receiver.url()).pk: []}})

    channel, rule = make_webhook(http_receiver), make_rule()
    asset_id = channel.subscriptions.get().asset_id
    make_rule("deleted").delete()
    save("then")
    report(run())
    save("between")
    save("now")
    raised_at = Alert.objects.get().raised_at

    prune_after(clock, 80)
    assert Version.objects.count() == 10
    prune_after(clock, 11)
    assert [
        value["name"]
        for value in Version.objects.filter(of="rule").order_by("id").values_list("value", flat=True)
    ] == [
        "then",
        "now",
    ]
    assert rules_at(raised_at)[rule.pk].name == "then"
    assert ChoiceHistory.of(asset_id).at(raised_at) == {Channel.objects.get(name="then").pk: []}
    assert Version.objects.filter(of="choice").count() == 3

    Asset.objects.all().delete()
    prune_after(clock, 1)
    assert Version.objects.get().value["name"] == "now"


def test_an_unresolved_incident_keeps_what_closes_its_page(clock, http_receiver, wait):
    team = Team(http_receiver, "load_orders")
    report(run(partition="monday"))
    wait(seconds=2)
    report(run(partition="tuesday"), run(status="successful", partition="monday"))
    wait(seconds=2)
    assert Alert.objects.earliest("id").resolved_at
    prune_after(clock, 91)
    assert Alert.objects.count() == 2
    report(run(status="successful", partition="tuesday"))
    for _ in range(3):
        wait(seconds=2)
    assert (team.pages, team.open_pages) == (["load_orders"], [])
    prune_after(clock, 91)
    assert [model.objects.count() for model in (Incident, Activity, Telling, Alert, Notice)] == [0] * 5


def test_a_late_note_keeps_its_whole_incident_as_long_as_any_history(clock):
    report(run(run_id="old"), run(run_id="latest", status="successful"))
    clock.shift(timedelta(days=80))
    actions.comment([incident_of().pk], "ana@example.com", "The disk was too small")
    prune_after(clock, 89)
    assert (incident_of().note, Alert.objects.count(), "old" in run_ids()) == (
        "The disk was too small",
        1,
        True,
    )
    prune_after(clock, 2)
    assert (Incident.objects.count(), run_ids()) == (0, {"latest"})
