import random
from datetime import timedelta
from itertools import accumulate

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from alerts.detection.judging import judge_backlog
from alerts.detection.retirement import retire, revive
from alerts.detection.tables.configure import save_limits, teach
from alerts.detection.tables.models import READINGS_KEPT, Limits, Monitor, Reading
from alerts.facts.catalog.models import Asset
from alerts.facts.events.reports import EVENT_REPORTS
from alerts.facts.events.store import store_events
from alerts.incidents.alerts.models import Alert
from alerts.insight.backtest.excerpt import Excerpt
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.replay import replay
from alerts.routing.incidents.turns import tend
from tests.support.factories import Api, check, deliver, report, report_events, run
from tests.support.incidents import Team
from tests.support.rules import alerts, describe, make_hook, make_rule, result, titles
from tests.support.silence import ago, be_down, wait
from tests.support.tables import ORDERS, TUESDAY, days_before, history, learn, load, usual_rows

pytestmark = pytest.mark.django_db
MONITORS = [{"table_monitors": []}]


@pytest.fixture(autouse=True)
def _tuesday(clock):
    clock.move_to(TUESDAY)


def limit(table=ORDERS, **limits):
    describe(table)
    save_limits({Asset.objects.get(name=table, environment="production").pk: Limits(**limits)})


def listed(**query):
    return [(one["title"], one["follower_count"]) for one in Api().get("incidents", **query).json()["items"]]


def team_for_tables(http_receiver, triggers=MONITORS):
    team = Team(http_receiver)
    make_rule(sources=["table"], triggers=triggers, destinations=[{"channel": "pager"}, {"channel": "chat"}])
    return team


def test_a_half_load_is_one_alert_until_the_next_normal_load(clock, http_receiver):
    make_hook(http_receiver)
    make_rule(sources=["table"], triggers=MONITORS, filters=[{"severity": ["critical"]}])
    learn()
    for half in [load(rows_written=4_100)] * 2:
        report_events(half)
    deliver()
    assert titles(http_receiver) == [["shop.orders loaded 4,100 rows"]]
    assert alerts("summary")[0].startswith("4,100 rows; Tuesdays usually have ")
    reading = Reading.objects.get(direction="down")
    assert reading.value == 4_100 < reading.low < reading.high < 15_000

    for rows, states in ((4_000, ["open"]), (0, ["open", "open"]), (10_000, ["resolved", "resolved"])):
        wait(clock, days=1)
        report_events(load(rows_written=rows))
        assert alerts("state") == states


def test_a_growing_table_is_judged_by_what_it_gains_and_a_rebuilt_one_by_its_total(clock):
    total, reports = 5_000_000, history("rebuilt", "row_count")
    for at in days_before():
        total += usual_rows(at)
        reports.append(load("growing", at=at, row_count=total))
    report_events(*reports)
    report_events(load("growing", row_count=total + 300), load("rebuilt", row_count=300))
    assert sorted(alerts("title")) == ["growing gained 300 rows", "rebuilt has 300 rows"]

    wait(clock, days=1)
    report_events(load("growing", row_count=total + 10_300), load("rebuilt", row_count=10_000))
    assert alerts("state") == ["resolved"] * 2


def test_sources_and_environments_are_judged_apart_and_one_bad_load_is_one_alert():
    small = [one | {"rows_written": one["rows_written"] // 20} for one in history(source="spark")]
    staging = [one | {"rows_written": 50} for one in history(environment="staging")]
    report_events(*history(), *small, *staging, *history(source="warehouse"))
    report_events(load(source="spark", rows_written=500), load(environment="staging", rows_written=50))
    assert alerts("title") == []
    report_events(load(rows_written=500))
    report_events(load(source="warehouse", rows_written=500))
    assert alerts("title") == ["shop.orders loaded 500 rows"]


@pytest.mark.parametrize("rows", [0, 5_000])
def test_a_bad_load_that_shows_in_both_of_a_growing_tables_counts_is_one_alert(rows):
    totals = list(accumulate(map(usual_rows, days_before())))
    report_events(*(one | {"row_count": total} for one, total in zip(history(), totals, strict=True)))
    report_events(load(rows_written=rows, row_count=totals[-1] + rows))
    assert alerts("title") == [f"shop.orders loaded {rows:,} rows"]


def test_history_is_learnt_in_any_order_and_told_to_nobody(clock):
    past = history()[:-1]
    past[-3]["rows_written"] = 0
    random.Random(1).shuffle(past)
    report_events(history()[-1])
    for start in range(0, len(past), 10):
        report_events(*past[start : start + 10], past[0])
    report_events(*(one | {"at": one["at"] - timedelta(days=9)} for one in history("long_gone")))
    wait(clock, minutes=1)
    assert alerts("title") == []
    assert Reading.objects.filter(monitor__asset__name=ORDERS, monitor__measure="rows_written").count() == 42
    report_events(load(rows_written=100))
    assert alerts("title") == ["shop.orders loaded 100 rows"]


def test_an_old_monitor_learns_the_history_from_before_its_time(clock):
    report_events(load(rows_written=10_000))
    wait(clock, days=21)
    report_events(load(rows_written=10_000))
    past = [one for one in history() if one["at"] != TUESDAY]
    for start in range(0, len(past), 10):
        report_events(*past[start : start + 10])
    wait(clock, days=1)
    report_events(load(rows_written=4_100))
    assert alerts("title") == ["shop.orders loaded 4,100 rows"]


def test_history_that_gives_only_load_times_does_not_put_the_next_load_off(clock):
    past = [load(loaded_at=at + timedelta(hours=1), rows_written=usual_rows(at)) for at in days_before()]
    report_events(*past)
    wait(clock, hours=5)
    assert alerts("title") == ["shop.orders is stale"]


def test_loads_that_are_always_reported_long_after_their_time_are_neither_stale_nor_history(clock):
    lag = timedelta(hours=30)
    report_events(*(one | {"loaded_at": one["at"] - lag} for one in history()))
    wait(clock, hours=1)
    assert alerts("title") == []
    wait(clock, hours=3)
    report_events(load(loaded_at=TUESDAY - lag, rows_written=0))
    assert alerts("title", "state") == [
        ("shop.orders is stale", "resolved"),
        ("shop.orders loaded 0 rows", "open"),
    ]


def test_fixed_limits_work_from_the_first_report_and_follow_a_change_at_once(clock):
    limit(freshness=timedelta(hours=26), min_rows=1)
    report_events(load(rows_written=0, loaded_at=ago(hours=2)))
    assert alerts("summary") == ["0 rows; the least allowed is 1."]
    wait(clock, hours=23)
    assert len(alerts("id")) == 1
    for _ in range(2):
        wait(clock, hours=2)
    assert alerts("title", "state")[1:] == [("shop.orders is stale", "open")]

    limit(freshness=timedelta(days=2), min_rows=0)
    assert alerts("state") == ["resolved"] * 2
    wait(clock, days=1)
    report_events(load(source="another", rows_written=5))
    assert alerts("kind", "state")[2:] == [("table_stale", "resolved")]


def test_fixed_limits_replace_what_is_learnt(clock):
    learn()
    limit(freshness=timedelta(days=3), min_rows=1)
    wait(clock, days=1)
    report_events(load(rows_written=10))
    assert alerts("title") == []


def test_a_metric_is_watched_once_it_is_named_and_learns_from_stored_reports():
    rates = [load(at=at, metrics={"id.null_rate": 0.01 + at.day % 3 / 1000, "x": 1}) for at in days_before()]
    report_events(*rates)
    limit(watch_metrics=["*.null_rate"])
    report_events(load(metrics={"id.null_rate": 0.4, "x": 1_000}))
    assert alerts("kind", "title") == [("table_metric", "id.null_rate of shop.orders is 0.4")]
    limit()
    assert (alerts("state"), Monitor.objects.count()) == (["resolved"], 0)


def test_an_unasked_alert_is_a_cause_and_is_listed_only_once_a_rule_asks(http_receiver):
    make_hook(http_receiver)
    make_rule("Tests", sources=["test_case"])
    learn()
    report_events(load(rows_written=0), *(result(f"test_{n}") for n in range(3)))
    cause = Alert.objects.get(kind="table_volume")
    assert len(listed()) == 3
    assert {one["caused_by"] for one in Api().get("alerts", kind="test_failed").json()["items"]} == {cause.pk}
    assert listed(unasked="true") == [("shop.orders loaded 0 rows", 3)]

    make_rule(sources=["table"], triggers=MONITORS)
    check()
    assert listed() == [("shop.orders loaded 0 rows", 3)]


def test_tables_that_are_low_together_are_one_incident_if_they_share_a_run_or_an_upstream():
    for name, above in {"view_a": "raw", "view_b": "raw", "a": "view_a", "b": "view_b"}.items():
        describe(name, upstream=[above])
    report_events(*(one for name in "abcde" for one in history(name)))
    of_run = {"c": {"workflow": "night", "run_id": "1"}, "d": {"workflow": "night", "run_id": "1"}}
    for name in "cd":
        learn(name, workflow="night")
    report_events(*(load(name, rows_written=7, **of_run.get(name, {})) for name in "abcde"))
    assert sorted(listed(unasked="true")) == [
        ("a loaded 7 rows", 1),
        ("c loaded 7 rows", 1),
        ("e loaded 7 rows", 0),
    ]


def test_one_missing_run_of_many_tables_is_one_incident_and_one_page(clock, http_receiver):
    team = team_for_tables(http_receiver)
    describe("t00", upstream=["t07"])
    report_events(
        *(
            load(
                f"t{n:02}", at=at - timedelta(minutes=4 * n), workflow="night", run_id=str(at), rows_written=9
            )
            for at in days_before(15)
            for n in range(30)
        )
    )
    for _ in range(12):
        wait(clock, minutes=30)
        deliver()
    assert listed() == [("t07 is stale", 29)]
    assert (len(team.pages), len(team.chat_subjects)) == (1, 1)


@pytest.mark.parametrize("status", ["failed", "skipped"])
def test_a_failed_build_is_not_told_again_as_a_stale_table(clock, http_receiver, status):
    team = team_for_tables(http_receiver, [*MONITORS, {"build_status": ["failed"]}])
    describe(ORDERS, upstream=["raw"])
    learn(workflow="night", run_id="0")
    steps = [{"name": "orders", "status": status, "asset": {"name": ORDERS}}]
    steps += [{"name": "raw", "status": "failed", "asset": {"name": "raw"}}] * (status == "skipped")
    report(run("night", steps=steps))
    deliver()
    for _ in range(3):
        wait(clock, hours=5)
        check()
    assert alerts("kind")[-1] == "table_stale"
    assert (len(listed()), len(team.pages), len(team.chat_subjects)) == (1, 1, 1)


@pytest.mark.parametrize("hours", [1, 60])
def test_tables_that_stay_stale_after_their_run_has_recovered_are_told_of_once(clock, http_receiver, hours):
    def pass_time(**length):
        wait(clock, **length)
        tend()
        deliver()
        return team.pages, len(team.chat_subjects)

    team = team_for_tables(http_receiver)
    team.watch("night")
    for name in "abc":
        learn(name, workflow="night", run_id="0")
    report(run("night"))
    deliver()
    pass_time(hours=5)
    assert pass_time(hours=hours) == (["night"], 1)

    report(run("night", status="successful", run_id="again"))
    assert pass_time(minutes=1) == (["night"], 2)
    report_events(load("c", workflow="night", run_id="again", rows_written=usual_rows(timezone.now())))
    for _ in range(2):
        assert pass_time(minutes=5) == (["night", "a"], 3)
    report_events(load("a", workflow="night", run_id="third", rows_written=usual_rows(timezone.now())))
    assert pass_time(minutes=5)[0] == ["night", "a", "b"]

    past = History(timezone.now() + timedelta(minutes=1))
    plan = Plan(past)
    sent = [one for one in replay(past, Excerpt(past, plan), plan) if one.channel.name == "pager"]
    raised = [one.at for one in sent if one.notices[0].topic == "raised"]
    assert [round((timezone.now() - at) / timedelta(minutes=1)) for at in raised[1:]] == [11, 0]


def test_those_who_did_not_hear_of_the_failure_hear_that_the_table_is_stale(clock, http_receiver):
    team = team_for_tables(http_receiver)
    learn(workflow="night", run_id="0")
    report(run("night"))
    wait(clock, hours=5)
    deliver()
    assert (team.pages, len(team.chat_subjects)) == ([ORDERS], 1)


def test_loads_that_could_not_be_heard_of_are_not_missed(clock):
    learn()
    wait(clock, minutes=1)
    be_down(clock, days=3)
    wait(clock, hours=20)
    assert alerts("title") == []
    wait(clock, hours=12)
    assert alerts("title") == ["shop.orders is stale"]


def test_only_a_look_at_an_observed_table_finds_it_stale(clock):
    learn(field="row_count", observed=True)
    wait(clock, days=2)
    assert alerts("title") == []
    for _ in range(2):
        report_events(load(row_count=usual_rows(TUESDAY - timedelta(days=1)), observed=True))
        wait(clock, hours=1)
    assert alerts("title") == ["shop.orders is stale"]


def test_nothing_is_expected_of_a_retired_table_until_a_period_after_its_revival(clock):
    learn()
    ids = [Asset.objects.get().pk]
    retire(ids, "ana", timezone.now())
    wait(clock, days=3)
    revive(ids, "ana", timezone.now())
    wait(clock, hours=20)
    assert alerts("title") == []
    wait(clock, hours=12)
    assert alerts("title") == ["shop.orders is stale"]


def test_a_holiday_may_differ_or_have_no_load(clock):
    for name, limits in {"empty": {}, "absent": {}, "limited": {"freshness": timedelta(hours=26)}}.items():
        limit(name, holidays=["2027-03-02"], **limits)
        learn(name)
    report_events(load("empty", rows_written=0))
    wait(clock, hours=23)
    assert alerts("title") == []
    wait(clock, hours=7)
    assert alerts("kind") == ["table_stale"] * 3


def test_a_further_build_of_an_incremental_model_is_no_empty_load_and_may_top_up_a_short_one(clock):
    learn(type="table_build")
    for hours, rows, states in [(0, 10_000, []), (3, 0, []), (21, 4_000, ["open"]), (2, 6_000, ["resolved"])]:
        wait(clock, hours=hours)
        report_events(load(type="table_build", rows_written=rows))
        assert alerts("state") == states


def test_an_alert_that_was_expected_resolves_and_teaches(clock):
    learn()
    learn("late")
    report_events(load(rows_written=4_100))
    wait(clock, hours=6)
    assert all(map(teach, Alert.objects.all()))
    assert (alerts("state"), Reading.objects.get(accepted=True).value) == (["resolved"] * 2, 4_100)
    for day in range(1, 8):
        wait(clock, hours=18)
        rows = usual_rows(timezone.now())
        report_events(load(rows_written=rows * 41 // 100), *[load("late", rows_written=rows)] * (day < 7))
        wait(clock, hours=6)
    assert alerts("title", "summary", "occurred_at")[2:] == []


def test_a_monitor_keeps_a_bounded_history():
    report_events(*(load(at=ago(hours=back), rows_written=back) for back in range(200)))
    kept = Reading.objects.filter(monitor__measure="rows_written").values_list("value", flat=True)
    assert sorted(kept) == list(range(READINGS_KEPT))


def test_any_number_of_tables_take_the_same_queries(clock):
    def queries(names):
        save_limits({})
        report_events(*({"type": "asset", "name": name} for name in names))
        ids = Asset.objects.filter(name__among=names).values_list("id", flat=True)
        save_limits(dict.fromkeys(ids, Limits(timedelta(hours=1), 1)))
        store_events(EVENT_REPORTS.validate_python([load(name, rows_written=0) for name in names]))
        with CaptureQueriesContext(connection) as captured:
            judge_backlog()
            wait(clock, hours=2)
        assert Alert.objects.filter(asset__name__among=names).count() == 2 * len(names)
        return len(captured)

    queries(["first"])
    assert queries(["a", "b"]) == queries([f"t{n}" for n in range(60)])
