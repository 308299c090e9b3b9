from datetime import timedelta

import pytest
from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from alerts.common.periodic.built_in import POLL_TASK
from alerts.intake.sources import polling
from alerts.intake.sources.models import PollState
from alerts.intake.sources.polling import LEASE, lease_due, poll, start_due_polls
from alerts.intake.sources.reachability import PATIENCE, unreachable_sources, watch_sources
from alerts.routing import own_faults
from alerts.system.tasks import poll_sources
from tests.support.dagster import Dagster, failure, found
from tests.support.factories import check, make_user
from tests.support.programs import wait_until
from tests.support.receivers import Answer
from tests.support.silence import wait
from tests.support.sources import ago, alerts, last_error, left_out, make_source, poll_now, runs

pytestmark = pytest.mark.django_db
UNREACHABLE = 'The source "prod" cannot be reached'


@pytest.fixture
def tool():
    with Dagster() as server:
        server.source = make_source("dagster", url=server.url(), token="a-secret-token")
        yield server


def test_beat_knows_the_task_after_migrating():
    assert PeriodicTask.objects.get(task=POLL_TASK, enabled=True).task == poll_sources.name


def test_a_source_is_polled_at_its_interval_and_at_once_when_saved(tool, clock):
    poll_now()
    assert lease_due(timezone.now() + timedelta(seconds=30)) == []
    tool.source.save()
    poll(*lease_due(timezone.now()))
    assert len(lease_due(timezone.now() + timedelta(seconds=61))) == 1


def test_a_second_worker_gets_the_source_only_when_the_lease_has_run_out(tool):
    now = timezone.now()
    [stalled] = lease_due(now)
    assert lease_due(now) == []
    [successor] = lease_due(now + LEASE)
    tool.run("1", "FAILURE")
    poll(successor)
    tool.answer("*", status=500)
    poll(stalled)
    assert (last_error(), runs("run_id")) == ("", ["1"])


def test_a_long_poll_renews_its_lease_and_stops_when_its_source_changes(tool, monkeypatch):
    monkeypatch.setattr(polling, "RENEW_AFTER", timedelta())
    for number in range(6):
        tool.run(str(number), "SUCCESS")
    [state] = lease_due(timezone.now())
    tool.source.save()
    poll(state)
    assert len(runs("id")) == 2
    poll_now()
    assert len(runs("id")) == 6


def test_a_poll_that_breaks_off_starts_again_from_the_same_point(tool, clock):
    poll_now()
    clock.shift(timedelta(hours=5))
    for number in range(3):
        tool.run(str(number), "CANCELED", seconds_ago=4 * 3600)
    jobs, first_page = tool.workspace(""), found("Runs", results=[tool.runs["2"]])
    tool.answer("/graphql", Answer(body=jobs), Answer(body=first_page), Answer(reset=True))
    poll_now()
    assert runs("run_id") == ["2"]
    tool.mend()
    poll_now()
    assert sorted(alerts("run__run_id")) == ["0", "1", "2"]


def test_a_failure_in_a_gap_is_late_and_one_from_before_the_first_poll_is_history(clock, tool):
    tool.run("before", "FAILURE", seconds_ago=30 * 3600, updateTime=timezone.now().timestamp())
    poll_now()
    clock.shift(timedelta(hours=60))
    tool.run("in the gap", "FAILURE", seconds_ago=55 * 3600)
    poll_now()
    check()
    assert sorted(runs("run_id")) == ["before", "in the gap"]
    assert alerts("run__run_id") == ["in the gap"]
    assert alerts("late_at") != [None]


def test_a_retry_that_dagster_makes_as_a_new_run_counts_and_is_awaited_until_a_poll_could_see_it(tool, clock):
    will_retry = {"dagster/will_retry": "true"}
    tool.run("first", "FAILURE", 90, tags=will_retry)
    tool.run("second", "FAILURE", 60, tags=will_retry, rootRunId="first")
    tool.run("never retried", "FAILURE", 60, tags=will_retry)
    poll_now()
    tool.run("third", "SUCCESS", 30, job="other", rootRunId="first")
    wait(clock, hours=3)
    poll_now()
    assert alerts() == []
    wait(clock, seconds=1)
    check()
    assert alerts("run__run_id") == ["never retried"]


def test_an_unreachable_source_is_one_alert_to_administrators_until_it_answers(tool, smtp_receiver):
    make_user("root@example.com", role="admin")
    make_user("ana@example.com")
    tool.answer("*", status=503)
    poll_now()
    assert (unreachable_sources(), alerts()) == (set(), [])
    for _ in range(4):
        poll_now()
        check()
    assert (unreachable_sources(), alerts()) == ({"prod"}, [(UNREACHABLE, "open")])
    assert [message.recipients for message in smtp_receiver.messages] == [["root@example.com"]]

    tool.mend()
    poll_now()
    assert (unreachable_sources(), alerts()) == (set(), [(UNREACHABLE, "resolved")])


def test_a_poll_that_waited_for_the_lock_leaves_open_what_another_raised_meanwhile(tool, monkeypatch):
    make_source("dagster", name="staging", url=tool.url())

    def lose(name):
        PollState.objects.filter(source__name=name).update(failures=PATIENCE, failing_since=timezone.now())
        watch_sources(timezone.now())

    def lock_after_the_other_poll():
        monkeypatch.undo()
        lose("staging")
        return own_faults.alerts_lock()

    monkeypatch.setattr(own_faults, "alerts_lock", lock_after_the_other_poll)
    lose("prod")
    assert sorted(alerts()) == [(UNREACHABLE, "open"), ('The source "staging" cannot be reached', "open")]


@pytest.mark.parametrize("way", ["switch off", "delete"])
def test_giving_up_on_a_source_resolves_its_alert(tool, way):
    tool.answer("*", status=503)
    for _ in range(3):
        poll_now()
    tool.source.active = False
    tool.source.delete() if way == "delete" else tool.source.save()
    assert start_due_polls() == []
    assert (unreachable_sources(), alerts()) == (set(), [(UNREACHABLE, "resolved")])


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Answer(302, headers={"Location": "/login"}), "Redirects are not followed"),
        (Answer(body="<html>Sign in</html>"), "not how Dagster answers (it is no JSON)"),
        (Answer(body=found("Runs", results="none")), "results: Input should be a valid list"),
        (Answer(401, "Unknown token a-secret-token"), "401 Unauthorized: Unknown token [secret]"),
        (
            Answer(body=found("Runs", results=[{"runId": "1", "jobName": "a", "status": "QUEUED"}])),
            "the same page",
        ),
    ],
)
def test_a_useless_answer_is_named(tool, answer, words):
    tool.answer("*", answer)
    poll_now()
    assert words in last_error()
    assert PollState.objects.get().read_until is None


def test_odd_runs_hold_up_no_other_and_keep_what_can_be_read(tool):
    tool.run("plain", "FAILURE", job="a")
    tool.run("blank asset", "SUCCESS", built=[" ", "orders"])
    tool.run("nameless", "FAILURE", job=None)
    tool.run("no id", "FAILURE", runId=None)
    tool.run("retried", "FAILURE", job="b", tags={"odd": None, "dagster/will_retry": "true"})
    tool.run("far", "FAILURE", job="c", endTime=1e18, rootRunId="x" * 600)
    tool.events[1].append(failure(" "))
    poll_now()
    assert sorted(runs("run_id")) == ["blank asset", "far", "plain", "retried"]
    assert sorted(alerts("run__run_id", "summary")) == [
        ("far", "KeyError: 'id'"),
        ("plain", "KeyError: 'id'"),
    ]
    assert (last_error(), "All of runId=nameless" in left_out()) == ("", True)


def test_a_poll_fails_while_there_are_several_runs_and_none_can_be_read(tool):
    tool.run("1", "FAILURE", job=None)
    poll_now()
    assert last_error() == ""
    read_until = PollState.objects.get().read_until
    tool.run("2", "FAILURE", job=None)
    tool.run("3", "FAILURE", job=None)
    poll_now()
    assert "jobName: Input should be a valid string" in last_error()
    assert PollState.objects.get().read_until == read_until
    tool.run("4", "FAILURE")
    poll_now()
    assert (last_error(), alerts("run__run_id")) == ("", ["4"])


def test_each_connection_takes_the_address_check(tool, settings):
    settings.ALLOWED_NETWORKS = []
    poll_now()
    assert "TOCSIN_ALLOWED_NETWORKS" in last_error()
    assert tool.requests == []


def test_the_first_poll_reaches_back_a_day(tool):
    tool.run("old", "FAILURE", seconds_ago=25 * 3600)
    tool.run("new", "FAILURE", seconds_ago=23 * 3600)
    poll_now()
    assert runs("run_id") == ["new"]
    assert PollState.objects.get().read_until > ago(hours=1)


@pytest.mark.django_db(transaction=True)
def test_sources_that_hang_hold_up_neither_the_task_nor_another_source(tool, http_receiver):
    http_receiver.answer("*", hang=True)
    for number in range(10):  # more than a worker has threads
        make_source("dagster", name=f"a-slow-{number}", url=http_receiver.url())
    tool.run("1", "FAILURE")
    threads = start_due_polls()
    wait_until(lambda: runs("run_id") == ["1"] and len(http_receiver.requests) == 10)
    assert not PollState.objects.filter(failures__gt=0).exists()  # they are all still waiting
    http_receiver.release()
    for thread in threads:
        thread.join()
