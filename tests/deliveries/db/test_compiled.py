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


@pytest.mark.parametrize("name", ["NULL", "a,b", "{a}", " a ", 'a"b', "a\\", "a\tb", "é😀", "%s", "a'b"])
def test_among_takes_any_text_as_it_is(name):
    wanted = Asset.objects.create(name=name, source="default", type="pipeline")
    make_workflow("a")

    assert list(Asset.objects.filter(name__among=[name, "other"])) == [wanted]
