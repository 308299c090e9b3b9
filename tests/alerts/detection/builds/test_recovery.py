import random
from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.detection.judging import judge_backlog
from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.reporter import Reporter
from alerts.facts.workflows.models import Build, Step
from alerts.facts.workflows.reports import RUN_REPORTS
from alerts.facts.workflows.store import store_runs
from alerts.incidents.alerts.models import Alert, Incident
from tests.support.builds import broken, build, step
from tests.support.factories import report, report_events, run
from tests.support.rules import result

pytestmark = pytest.mark.django_db


def ago(minutes):
    return timezone.now() - timedelta(minutes=minutes)


def retired():
    return set(Asset.objects.retired().values_list("name", flat=True))


def test_each_table_recovers_when_it_is_built_and_the_run_with_the_last():
    report(build(failed=["a", "b"], built=["c"]))
    assert broken() == {"a", "b", "nightly"}
    report(build(built=["c"]))
    assert broken() == {"a", "b", "nightly"}
    report(build("by hand", built=["a"]))
    assert broken() == {"b", "nightly"}
    report(build("other", built=["b"], failed=["d"]))
    assert broken() == {"d", "other"}


def test_a_success_that_names_no_table_ends_its_own_workflows_failures():
    report(build(failed=["a"]), build("other", failed=["b"]))
    report(run("nightly", "successful", selective=True))
    assert broken() == {"a", "b", "nightly", "other"}
    report(run("nightly", "successful"))
    assert broken() == {"b", "other"}


def test_a_step_without_a_table_waits_for_its_workflow():
    report(run("nightly", steps=[step("a", "failed"), {"name": "hook", "status": "failed"}]))
    report(build("by hand", built=["a"]))
    assert broken() == {"nightly"}
    report(build(built=["c"]))
    assert not broken()


def test_a_run_that_mends_one_table_and_breaks_another_keeps_one_incident():
    report(build(failed=["a"]))
    report(build(failed=["b"], built=["a"]))
    assert broken() == {"b", "nightly"}
    assert Incident.objects.get(asset__name="nightly").opening == 0


def test_a_partition_is_mended_only_by_itself():
    report(build(failed=["a"], partition="monday"))
    report(build(built=["a"], partition="tuesday"))
    assert broken() == {"a", "nightly"}
    report(build("backfill", built=["a"], partition="monday"))
    assert not broken()


def test_a_correction_of_the_steps_counts():
    failure = build(failed=["a", "b"], ended_at=ago(10))
    report(failure)
    report(failure | {"steps": [step("a", "successful"), step("b", "failed")]})
    assert broken() == {"b", "nightly"}


def test_an_undated_success_that_is_sent_again_mends_nothing():
    success = build(built=["a"])
    report(success)
    report(build(failed=["a"]))
    report(success)
    assert broken() == {"a", "nightly"}


def test_retries_and_history_raise_nothing():
    report(build(failed=["a"], will_retry=True), build(failed=["b"], ended_at=ago(3_000)))
    assert not Alert.objects.exists()


def test_a_step_that_repeats_a_check_of_its_table_breaks_nothing():
    at = ago(10)
    report_events(result("freshness", table="a", message="Stale", at=at, run_id="1"))
    report(build(failed={"a": "Stale"}, ended_at=at, run_id="1"))
    assert not Alert.objects.filter(kind="build_failed").exists()


def test_successes_keep_one_row_for_each_table():
    report(*(build(built=["a", "b"]) for _ in range(5)))
    report(build(built=["a"]))
    assert (Build.objects.count(), Step.objects.count()) == (2, 0)


@pytest.mark.parametrize("seed", range(8))
def test_the_order_of_reports_makes_no_difference(seed):
    draw, runs = random.Random(seed), []
    for age in range(7, 0, -1):
        tables = draw.sample("abc", draw.randint(1, 3))
        cut = draw.randint(0, len(tables))
        runs.append((draw.choice(["one", "two"]), tables[:cut], tables[cut:], age))
    lasting = {
        name
        for workflow, failed, _, age in runs
        for table in failed
        if not any(table in built for _, _, built, later in runs if later < age)
        for name in (table, workflow)
    }
    draw.shuffle(runs)
    while runs:
        size = draw.randint(1, 3)
        report(*(build(w, failed=f, built=b, ended_at=ago(age * 60)) for w, f, b, age in runs[:size]))
        runs = runs[size:]
    assert set(Alert.objects.unresolved().values_list("asset__name", flat=True)) == lasting


def test_what_leaves_the_manifest_is_retired_until_it_is_built_again():
    report(build(failed=["a"], built=["b", "c"], defines="abc"))
    report(build(built=["b"], defines="bc"))
    assert (retired(), broken()) == ({"a"}, set())
    report(build(failed=["a"], defines="abc"))
    assert (retired(), broken()) == (set(), {"a", "nightly"})


def test_another_manifest_retires_nothing():
    report(build(built=["a", "b"], defines="ab", ended_at=ago(30)))
    report(build(built=["b"], defines="b", ended_at=ago(60)))
    report(build("other", built=["b"], defines="b"))
    report(build(built=["x"], defines="x", project="crm"))
    assert not retired()


def test_a_table_that_moved_to_another_project_stays():
    report(build(built=["a", "b"], defines="ab"))
    report(build("crm", built=["a"], defines="a", project="crm"))
    report(build(built=["b"], defines="b"))
    assert not retired()


def test_a_limited_token_neither_breaks_nor_mends_other_tables():
    report(build(failed=["a"]))
    reports = RUN_REPORTS.validate_python([build("mine", failed=["b", "mine_too"], built=["a"])])
    store_runs(reports, reporters=[Reporter("token", names=("mine*",))])
    judge_backlog()
    assert broken() == {"a", "nightly", "mine", "mine_too"}
