from datetime import timedelta
from random import Random

import pytest
from django.utils import timezone

from alerts.incidents.alerts.models import Alert
from tests.support.factories import Api, report, run
from tests.support.incidents import Team, incident_of

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def day(partition, status="failed", ago=None, **fields):
    ended_at = ago and timezone.now() - timedelta(minutes=ago)
    return run(status=status, partition=partition, ended_at=ended_at, error="Disk full", **fields)


def unresolved():
    return sorted(Alert.objects.unresolved().values_list("run__partition", flat=True))


def test_a_backfills_incident_resolves_when_every_day_has(http_receiver, after):
    team = Team(http_receiver, "load_orders")
    after(1, day("mon"), day("tue"), day("wed"))
    after(1, day("tue", "successful"), day("thu", "successful"), day("", "successful"))
    assert unresolved() == ["mon", "wed"]
    assert (team.actions, len(team.chat_subjects), len(team.hooked("resolved"))) == (["trigger"], 1, 1)
    after(1, day("mon", "successful"), day("wed", "successful"))
    assert (incident_of().state, team.actions) == ("resolved", ["trigger", "resolve"])


def test_a_day_that_stays_failed_does_not_hide_a_later_failure(http_receiver, after):
    team = Team(http_receiver, "load_orders")
    after(1, day("1h"))
    after(60, day("2h", "successful"))
    after(60, day("3h"))
    assert team.actions == ["trigger", "resolve", "trigger"]


def test_one_day_recovering_as_another_fails_announces_no_recovery(http_receiver, after):
    team = Team(http_receiver, "load_orders")
    after(1, day("mon"))
    after(20)
    after(0, day("tue", ago=10), day("mon", "successful", ago=8))
    assert (unresolved(), team.actions, incident_of().flapping) == (["tue"], ["trigger"], False)


def test_a_day_that_is_reported_after_the_recovery_reopens_without_flapping():
    report(day("mon", ago=20), day("mon", "successful", ago=8))
    report(day("tue", ago=10))
    assert (incident_of().state, incident_of().flapping) == ("open", False)


def test_messages_and_the_api_name_the_partition(http_receiver, after):
    team = Team(http_receiver, "load_orders")
    after(1, day("mon"))
    assert team.events[0]["payload"]["custom_details"]["partition"] == "mon"
    assert team.hooked()[0]["run"]["partition"] == "mon"
    assert "partition mon" in str(http_receiver.requests_to("chat")[0].json)
    assert Api().get("runs").json()["items"][0]["partition"] == "mon"


def test_the_recovery_is_dated_by_the_partitions_own_success():
    report(day("mon", ago=50))
    report(day("tue", "successful", ago=40), own := day("mon", "successful", ago=30))
    assert Alert.objects.get().recovered_at == own["ended_at"]


def test_partitions_that_share_a_run_id_are_kept_apart():
    report(day("mon", run_id="backfill"), day("tue", run_id="backfill"))
    report(day("wed", "successful", run_id="backfill"), day("tue", "successful", run_id="backfill"))
    assert unresolved() == ["mon"]


def test_another_partitions_success_is_no_sign_of_a_slow_clock(wait):
    failure, success = day("mon", ago=3), day("mon", "successful", ago=2)
    for one in (day("tue", "successful", ago=1), failure, success):
        wait(seconds=1)
        report(one)
    assert unresolved() == []


@pytest.mark.parametrize("seed", range(25))
def test_order_and_batching_do_not_change_what_has_recovered(seed):
    random = Random(seed)
    runs = [
        day(random.choice(["", "mon", "tue", "wed"]), random.choice(["failed", "successful"]), ago)
        for ago in sorted(random.sample(range(10, 200), 10), reverse=True)
    ]
    expected = {
        one["run_id"]
        for place, one in enumerate(runs)
        if one["status"] == "failed"
        and not any(
            r["status"] != "failed" and one["partition"] in ("", r["partition"]) for r in runs[place:]
        )
    }
    runs += random.sample(runs, 2)
    random.shuffle(runs)
    while runs:
        size = random.randint(1, 5)
        report(*runs[:size])
        del runs[:size]
    left = Alert.objects.unresolved()
    assert set(left.values_list("run__run_id", flat=True)) == expected
    assert not left.exclude(incident__state="open", incident__recovered_at=None).exists()
