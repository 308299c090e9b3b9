from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alerts.facts.catalog.lineage import walk
from alerts.incidents.causes.errors import telling_pattern
from alerts.incidents.causes.grouping import group, roots_of
from alerts.incidents.causes.symptoms import LINEAGE_WINDOW, SKEW, Reason, Symptom
from tests.support.causes import DOWN

START = datetime(2026, 3, 1, tzinfo=UTC)


def failure(pk, asset, minute, lasts=None, error="", name=None):
    at = START + timedelta(minutes=minute)
    recovered = lasts and at + timedelta(minutes=lasts)
    return Symptom(
        at, (name or pk,), pk, asset, at, recovered, f"w{asset}", error=error, spoils=[asset], needs=[[asset]]
    )


def test_lineage_is_followed_through_assets_without_an_alert():
    ties = group([failure(1, 1, 0), failure(2, 4, 30)], {1: [2], 2: [3], 3: [4]})
    assert ties == {2: (1, Reason.LINEAGE, [2, 3])}


def test_two_failures_that_only_share_a_consumer_stay_apart():
    symptoms = [failure(1, 1, 0), failure(2, 2, 1), failure(3, 3, 9)]
    assert roots_of(group(symptoms, {1: [3], 2: [3]})) == {3: 1}


def test_a_job_in_an_outage_is_not_blamed_on_another_failure_upstream():
    symptoms = [failure(1, 1, 0), failure(2, 2, 50, error="down"), failure(3, 3, 55, error="down")]
    assert roots_of(group(symptoms, {1: [3]})) == {3: 2}
    assert roots_of(group(symptoms, {1: [2, 3]})) == {2: 1, 3: 1}


def test_a_ring_of_10_000_has_its_earliest_failure_as_the_cause():
    size = 10_000
    ring = {pk: [pk % size + 1] for pk in range(1, size + 1)}
    symptoms = [failure(pk, pk, (pk - 77) % size / size) for pk in ring]
    assert roots_of(group(symptoms, ring)) == dict.fromkeys(ring.keys() - {77}, 77)


def test_an_open_failure_is_found_among_many_that_are_over():
    over = [failure(pk, pk, 0, lasts=5) for pk in range(1, 100)]
    symptoms = [*over, failure(100, 100, 1), failure(200, 200, 60)]
    assert roots_of(group(symptoms, {pk: [200] for pk in range(1, 101)})) == {200: 100}


@pytest.mark.parametrize(
    "error",
    [
        *("", "failed", "exit status 1", "KeyError: 'customer_id'", "Task failed with exception"),
        "AirflowException: Bash command failed. The command returned a non-zero exit code 1.",
        "ZeroDivisionError: division by zero",
        "AttributeError: 'NoneType' object has no attribute 'get'",
        "FileNotFoundError: [Errno 2] No such file or directory: '/data/a.csv'",
        "Got 3 results, configured to fail if != 0",
        *("Exited with status 137", "Database Error", "Permission denied", "Connection refused", "Disk full"),
        *("dbt build failed: Database Error", "Database Error in model orders (models/orders.sql)"),
        "psycopg2.errors.DeadlockDetected: deadlock detected",
        "java.lang.OutOfMemoryError: Java heap space",
        "PermissionError: [Errno 13] Permission denied: '/tmp/out.csv'",
        "AttributeError: 'DataFrame' object has no attribute 'append'",
        "Command 'spark-submit' of etl.daily returned non-zero exit status 1",
        'connection to server at "localhost" (127.0.0.1), port 5432 failed: Connection refused',
        'Service Unavailable: status_code=503 {"error_type": 1}',
    ],
)
def test_an_everyday_error_says_nothing(error):
    assert telling_pattern(error) == ""


@pytest.mark.parametrize("error", [DOWN, "Connection refused by 10.0.0.7", "Warehouse 'ETL' is suspended"])
def test_an_outage_is_telling(error):
    assert telling_pattern(f"{error} (pid 7)") == telling_pattern(f"{error} (pid 4711)") != ""


@pytest.mark.parametrize(
    ("error", "one", "other"),
    [
        ("PermissionError: [Errno 13] Permission denied: '{}'", "/data/hr/pay.csv", "/data/ads/spend.csv"),
        ("Permission denied: {}", "/mnt/team1/out", "/mnt/team2/out"),
        ("Access Denied: {}", "s3://hr/pay", "s3://ads/spend"),
        ("Permission denied: {}", "C:\\hr\\pay.csv", "C:\\ads\\spend.csv"),
        ("permission denied for table {}", "orders", "refunds"),
        ("Connection refused by {}", "10.0.0.7", "10.0.0.8"),
        ("Connection refused by {}.example.com", "db1", "db2"),
        ("404 Client Error: Not Found for url: https://api.example.com/{}", "orders", "refunds"),
    ],
)
def test_one_complaint_about_two_things_is_two_errors(error, one, other):
    assert "" != telling_pattern(error.format(one)) != telling_pattern(error.format(other))


@pytest.mark.parametrize(
    "error",
    [
        "503 Server Error: Service Unavailable for url: https://api.example.com/{}?page=2",
        "HTTPSConnectionPool(host='api.example.com', port=443): Max retries exceeded with url: /v1/{}",
    ],
)
def test_a_host_that_is_down_is_one_error_on_every_path(error):
    assert telling_pattern(error.format("orders")) == telling_pattern(error.format("refunds")) != ""


_assets = st.integers(1, 6)
_failures = st.tuples(
    _assets,
    st.sampled_from([0, 1, 3, 10, 30, 800]),
    st.none() | st.integers(1, 40),
    st.sampled_from(["", "x"]),
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(_failures, max_size=10), st.sets(st.tuples(_assets, _assets), max_size=10), st.randoms())
def test_every_tie_is_justified_and_no_id_or_order_matters(failures, edges, chance):
    def grouped(ids, edges):
        links = {above: [b for a, b in edges if a == above] for above, _ in edges}
        symptoms = {pk: failure(pk, *failures[n], name=n + 1) for n, pk in enumerate(ids)}
        ties = group([symptoms[pk] for pk in sorted(symptoms)], links)
        for pk, tie in ties.items():
            follower, cause = symptoms[pk], symptoms[tie.via]
            assert -SKEW <= follower.at - cause.at <= LINEAGE_WINDOW
            assert not cause.recovered or cause.recovered > follower.began
            if tie.reason == Reason.LINEAGE:
                assert walk(links, [cause.asset], 9)[follower.asset][0] > 0
            else:
                assert follower.error == cause.error == "x"
        roots = roots_of(ties)
        assert not roots.keys() & roots.values()
        return {symptoms[pk].name: symptoms[root].name for pk, root in roots.items()}

    ids = list(range(len(failures)))
    shuffled = chance.sample(ids, len(ids)), chance.sample(sorted(edges), len(edges))
    assert grouped(ids, sorted(edges)) == grouped(*shuffled)
