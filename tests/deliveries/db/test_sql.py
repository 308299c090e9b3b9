from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st

from alerts.detection.check.models import Check
from alerts.facts.backlog.models import Backlog
from alerts.facts.catalog.models import Asset
from deliveries.db.sql import append_rows, matching, select, update_rows
from deliveries.models import Notice

pytestmark = pytest.mark.django_db

AWKWARD = ["it's", '"; DROP TABLE x; --', "100%s", "back\\slash", "{1,2}", "null", "日本語 🙂", "007", "[1]"]


def test_text_and_json_come_back_unchanged_and_ids_keep_the_rows_order():
    ids = append_rows(Asset, ["name", "tags"], [(name, [name]) for name in AWKWARD])
    assert [(asset.name, asset.tags) for asset in map(Asset.objects.in_bulk().get, ids)] == [
        (name, [name]) for name in AWKWARD
    ]
    assert sorted(select(Asset, ["id"], where="name", among=AWKWARD)) == [(pk,) for pk in ids]
    found = Asset.objects.filter(id__in=matching(Asset, ["name", "source"], [("007", ""), ("null", "other")]))
    assert [asset.name for asset in found] == ["007"]


@pytest.mark.parametrize("microsecond", [0, 120_000])
def test_times_compare_equal_to_those_that_django_writes(microsecond):
    moment = datetime(2027, 7, 1, 2, 30, 0, microsecond, ZoneInfo("Europe/Rome"))
    [pk] = append_rows(Check, ["at"], [(datetime(2000, 1, 1, tzinfo=UTC),)])
    update_rows(Check, ["id", "at"], [(pk, moment)])
    assert Check.objects.get(at=moment).pk == pk


def test_among_takes_none_and_more_values_than_a_statement_may_have_parameters():
    [pk] = append_rows(Asset, ["name"], [("a",)])
    assert not Asset.objects.filter(id__among=[]).exists()
    assert Asset.objects.exclude(id__among=[]).count() == 1
    assert Asset.objects.filter(id__among=range(pk, pk + 300_000)).count() == 1


def test_postgresql_compiles_no_query_and_takes_any_number_of_parameters():
    if connection.vendor != "postgresql":
        pytest.skip("only PostgreSQL has a compiler")
    with connection.cursor() as cursor:
        cursor.execute("SHOW jit")
        assert cursor.fetchone() == ("off",)
    assert not Asset.objects.filter(id__in=range(70_000)).exists()


def test_among_matches_and_excludes_exactly_the_given_ids():
    first, second, third = append_rows(Asset, ["name"], [("a",), ("b",), ("c",)])
    given = [None, third, first, -1]
    assert sorted(Asset.objects.filter(id__among=given).values_list("id", flat=True)) == [first, third]
    assert Asset.objects.exclude(id__among=given).get().pk == second


MOMENTS = st.none() | st.datetimes(
    datetime(1971, 1, 1),  # noqa: DTZ001
    datetime(2200, 1, 1),  # noqa: DTZ001
    timezones=st.sampled_from([UTC, timezone(timedelta(hours=-7))]),
)
TEXT = st.sampled_from([*AWKWARD, "", "a\nb\t\x1f"])
NOTICE_VALUES = {
    "reason": TEXT,
    "batch": TEXT,
    "critical": st.booleans(),
    "due_at": MOMENTS,
    "read_timeout": st.none() | st.floats(0.001, 1e6).map(lambda seconds: round(seconds, 3)),
    "rule_id": st.none() | st.integers(0, 2**62),
}


@pytest.mark.parametrize("number", [1, 40])
@settings(max_examples=15)
@given(st.tuples(*(st.lists(values, min_size=1, max_size=3) for values in NOTICE_VALUES.values())))
def test_few_rows_and_many_are_stored_alike_whichever_columns_vary(number, choices):
    names, stored = list(NOTICE_VALUES), Notice.objects.order_by("id")
    stored.delete()
    rows = [(n, *(values[n % len(values)] for values in choices)) for n in range(number)]
    ids = append_rows(Notice, ["alert_id", *names], rows, asset_id=1, channel=1, created_at=datetime.now(UTC))
    assert list(stored.values_list("alert_id", *names)) == rows

    update_rows(Notice, ["id", *names], [(pk, *row[1:]) for pk, row in zip(ids, rows[::-1], strict=True)])
    assert list(stored.values_list(*names)) == [row[1:] for row in rows[::-1]]
    found = stored.filter(id__in=matching(Notice, ["id", "reason"], [(pk, rows[0][1]) for pk in ids]))
    assert list(found) == list(stored.filter(reason=rows[0][1]))


def test_many_rows_may_be_the_same_and_keep_json_that_only_python_takes_for_equal():
    ids = [[1], [True]] * 40
    append_rows(Backlog, ["kind", "size", "ids"], [("run", 1, value) for value in ids])
    assert repr(list(Backlog.objects.order_by("id").values_list("ids", flat=True))) == repr(ids)
    assert len(append_rows(Check, ["at"], [(datetime(2000, 1, 1, tzinfo=UTC),)] * 40)) == 40
