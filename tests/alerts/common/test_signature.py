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


def test_no_error_has_no_signature():
    assert error_signature("") == error_signature(" \n") == ""
