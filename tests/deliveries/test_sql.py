from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from django.db import connection

from alerts.catalog.models import Asset
from alerts.routing.models import Check
from deliveries.sql import append_rows, matching, select, update_rows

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
