from datetime import timedelta, timezone

import pytest

from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import Run
from deliveries.db.compiled import compiled
from tests.support.factories import make_workflow, report, run

pytestmark = pytest.mark.django_db


def test_a_query_is_built_once_and_answers_as_its_queryset_would():
    def build(ids, since, status):
        built.append(status)
        runs = Run.objects.filter(id__among=ids, at__gte=since, status=status, run_id__contains="%")
        return runs.order_by("id").values_list("id", "at", "will_retry", "ended_at", "asset__name")

    built, query = [], compiled(build)
    report(*(run("load", status, run_id=f"{n}%") for n, status in enumerate(["failed", "running"] * 3)))
    ids, times = zip(*Run.objects.order_by("id").values_list("id", "at"), strict=True)
    elsewhere = times[2].astimezone(timezone(timedelta(hours=9)))
    cases = [(ids, elsewhere, "failed"), ({ids[1], None}, times[0], "running"), ([], times[0], "failed")]

    answers = [query(*case) for case in cases]
    assert len(built) == 1
    assert list(map(len, answers)) == [2, 1, 0]
    assert answers == [list(build(*case)) for case in cases]


@pytest.mark.parametrize(
    "shape",
    [
        lambda runs: runs.values_list("at", flat=True),
        lambda runs: runs.values_list("at", "asset__name", named=True),
        lambda runs: runs.select_related("asset"),
    ],
)
def test_rows_have_their_querysets_shape(shape, django_assert_num_queries):
    def build(names, *, limit):
        return shape(Run.objects.filter(asset__name__among=names).order_by("id"))[:limit]

    def seen(rows):
        return [(row.at, row.asset.owners) if isinstance(row, Run) else repr(row) for row in rows]

    report(run("a", "failed"), run("b", "failed"), run("c", "failed"))
    query = compiled(build)
    for limit in (1, 2):
        with django_assert_num_queries(1):
            found = seen(query(["b", "c"], limit=limit))
        assert len(found) == limit
        assert found == seen(build(["b", "c"], limit=limit))
    with django_assert_num_queries(0):
        assert query([], limit=1) == []


def test_an_empty_list_leaves_the_rows_that_need_not_be_in_it():
    load, every = make_workflow("load"), Asset.objects.order_by().values_list("id", flat=True)
    for build in (
        lambda ids: every.exclude(id__among=ids),
        lambda ids: every.filter(id__among=ids) | every.filter(name="load"),
        lambda ids: every.filter(id__among=ids).union(every),
    ):
        assert compiled(build)([]) == [load.pk]


@pytest.mark.parametrize("name", ["NULL", "a,b", "{a}", " a ", 'a"b', "a\\", "a\tb", "é😀", "%s", "a'b"])
def test_among_takes_any_text_as_it_is(name):
    wanted = Asset.objects.create(name=name, source="default", type="pipeline")
    make_workflow("a")

    assert list(Asset.objects.filter(name__among=[name, "other"])) == [wanted]
