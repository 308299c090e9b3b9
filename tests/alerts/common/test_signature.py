import pytest

from alerts.common.signature import error_signature


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Timed out after 30.5s", "timed out  after 900 ms"),
        ("No partition for 2027-01-04T02:00:00Z", "No partition for 2027-02-11 14:30:00.123+01:00"),
        ("Lock held since Mon Jan 4 02:00:01 2027", "Lock held since Tue Feb 16 12:00:01 2027"),
        ("Job 0f8fad5b-d9cb-469f-a165-70867728950e died", "Job 7c9e6679-7425-40de-944b-e07fc1f90ae7 died"),
        ("Query bquxjob_3fa9c1d2 lost at 0x7f3a", "Query bquxjob_77be01aa lost at 0xdead"),
        ("No such file: '/tmp/tmpab/orders.csv'", "No such file: 'C:\\data\\x.csv'"),
        ("Cannot read s3://lake/a/part-1.parquet", "Cannot read s3://lake/b/part-2.parquet"),
        ("Cannot reach https://a.example.com/x?y=1", "Cannot reach https://a.example.com/other"),
        ('Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: id', "KeyError: id"),
    ],
)
def test_ids_numbers_times_and_paths_make_no_difference(one, other):
    assert error_signature(one) == error_signature(other) != ""


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("KeyError: 'id'", "KeyError: 'name'"),
        ("KeyError: 'id'", "ValueError: 'id'"),
        ('relation "orders" does not exist', 'relation "payments" does not exist'),
        ("Cannot reach https://a.example.com/x", "Cannot reach https://b.example.com/x"),
    ],
)
def test_other_words_are_another_error(one, other):
    assert error_signature(one) != error_signature(other)


@pytest.mark.parametrize(
    "spelling",
    [
        *("exit code {}", "exit status {}", "Exited with {}", "exit {}", "exit_code={}", "ExitCode: {}"),
        *("Container exited ({})", "Task exited with return code -{}", "returncode={}", "rc={}"),
        *("Process exited with code {}.", "Killed by signal {}", "(Exit value: {})", '{{"exitCode": {}}}'),
        "Command 'x' returned non-zero exit status {}.",
        "Command failed with error code {} in 30s",
    ],
)
def test_another_exit_code_is_another_error(spelling):
    one, again, other = (f"Job {n}: {spelling.format(code)}" for n, code in [(7, 1), (88, 1), (7, 137)])
    assert error_signature(one) == error_signature(again) != error_signature(other)


@pytest.mark.parametrize(
    "spelling",
    [
        *("HTTP {}", "HTTP/1.1 {}", "HTTP Error {}: failed", "status {}", "status_code={}", "statusCode: {}"),
        *("<Response [{}]>", "<HttpError {} when requesting>", '{{"code": {}}}', "{}: no luck", "Error {}"),
        *("The API returned {}", "Got a {} from the API", "Server responded with {}.", "a {} response"),
        "{} Error for url: https://a.example.com/x",
        "{} POST https://bigquery.example.com/jobs",
        "An error occurred ({}) when calling the HeadObject operation",
        "Request failed with status code {}",
    ],
)
def test_another_http_status_is_another_error(spelling):
    one, again, other = (f"{spelling.format(code)} (try {n})" for n, code in [(1, 503), (2, 503), (1, 404)])
    assert error_signature(one) == error_signature(again) != error_signature(other)


@pytest.mark.parametrize(
    "spelling",
    [
        *("Query returned {} rows", "Got {} results, configured to fail if != 0", "{} rows were rejected"),
        *("Timed out after {} seconds", "Error at line {}", "Run {} failed", "Exited after {}s", "{} errors"),
        *("Response {}ms too late", "Expected 7, got {}.5", "No file status-{}.csv", "pid {} exit code 1"),
    ],
)
def test_a_count_that_looks_like_a_status_makes_no_difference(spelling):
    assert error_signature(spelling.format(503)) == error_signature(spelling.format(404))


def test_no_error_has_no_signature():
    assert error_signature("") == error_signature(" \n") == ""
