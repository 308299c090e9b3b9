import gzip
import json
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from alerts.common.fields import MAX_ERROR
from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import Run
from alerts.routing.workflows.subscriptions import save_choices
from tests.support.factories import Api, check, heard, make_channel, report, run

pytestmark = pytest.mark.django_db


@pytest.fixture
def api():
    return Api()


def test_every_field_of_a_report_comes_back(api):
    sent = {
        "workflow": "load_orders",
        "run_id": "2027-01-02T02:00",
        "status": "failed",
        "started_at": "2027-01-02T02:00:04Z",
        "ended_at": "2027-01-02T02:03:10Z",
        "error": "KeyError: 'id'",
        "source": "airflow-prod",
        "attempt": 2,
        "metadata_id": "4711",
        "url": "https://airflow.example.com/run",
    }
    assert api.post("runs", sent | {"unknown": 1}).json() == {"accepted": 1}
    [stored] = api.get("runs").json()["items"]
    assert sent.items() <= stored.items()


@pytest.mark.parametrize(
    ("word", "status"),
    [
        ("SUCCESS", "successful"),
        ("error", "failed"),
        ("Cancelled", "aborted"),
        ("Running Error", "running_error"),
        ("partialSuccess", "partial_success"),
    ],
)
def test_a_status_takes_any_case_and_the_usual_synonyms(api, word, status):
    api.post("runs", run(status=word, run_id=7, metadata_id=8, attempt=None, error=None, ended_at=""))
    assert Run.objects.values_list("status", "run_id", "metadata_id").get() == (status, "7", "8")


@pytest.mark.parametrize("together", [True, False])
def test_running_after_failed_leaves_the_run_failed_and_adds_its_start(api, together):
    reports = [
        run(run_id="r", error="boom"),
        run(run_id="r", status="running", started_at="2027-01-02 02:00"),
    ]
    for body in [reports] if together else reports:
        api.post("runs", body)
    stored = Run.objects.get()
    assert (stored.status, stored.error, stored.started_at.hour) == ("failed", "boom", 2)


def test_two_sources_with_one_name_are_two_workflows(api):
    api.post("runs", [run("daily", run_id="r", source=source) for source in ("a", "b")])
    assert Asset.objects.count() == Run.objects.count() == 2
    assert len(api.get("runs", workflow="daily", source="b").json()["items"]) == 1


def test_a_workflow_set_up_by_name_alone_is_heard_from_whichever_source_reports_it(http_receiver):
    declared = Asset.objects.create(name="daily", any_source=True)
    save_choices({declared.pk: {make_channel("hook", url=http_receiver.url("hook")).pk: []}})
    for source in ("a", "b"):
        report(run("daily", run_id=source, source=source))
    check()
    assert heard(http_receiver) == [["a", "b"]]
    assert sorted(Asset.objects.values_list("source", flat=True)) == ["a", "b"]


@pytest.mark.parametrize(
    ("error", "stored"),
    [
        ("Key\x00Error", "KeyError"),
        ("Key\ud800Error", "KeyError"),
        ("\x1b[31mKeyError\x1b[0m", "KeyError"),
        ("noise\n" * 400_000 + "KeyError: 'id'\n" + "noise\n" * 400_000, "KeyError: 'id'"),
    ],
    ids=["NUL", "surrogate", "colours", "5 MB"],
)
def test_an_awkward_error_is_cleaned_and_cut_and_harms_no_other_run(api, error, stored):
    assert api.post("runs", [run("a\x00b", error=error), run(error="fine")]).status_code == 200
    cleaned = Run.objects.get(asset__name="ab").error
    assert stored in cleaned.splitlines()
    assert len(cleaned) <= MAX_ERROR
    assert Run.objects.filter(error="fine").exists()


def test_a_link_that_is_no_web_address_is_dropped(api):
    api.post("runs", run(url="javascript:alert(1)"))
    assert Run.objects.get().url == ""


@pytest.mark.parametrize(
    "fault",
    [
        {"status": "exploded"},
        {"status": "\ud800"},
        {"workflow": " "},
        {"workflow": "w" * 501},
        {"run_id": "r" * 251},
        {"run_id": None},
        {"ended_at": "soon"},
        {"ended_at": "0001-01-01T00:00:00+05:00"},
        {"attempt": -1},
        {"attempt": 10**30},
        {"error": {}},
    ],
    ids=ascii,
)
def test_a_bad_item_is_named_by_index_and_field_and_nothing_is_stored(api, fault):
    response = api.post("runs", [run(), run() | fault])
    assert response.status_code == 422
    assert [(problem["index"], problem["field"]) for problem in response.json()["detail"]] == [(1, *fault)]
    assert not Asset.objects.exists()


@pytest.mark.parametrize("body", ["", "{", "[1]", "null", "[" * 100_000], ids=lambda body: body[:5])
def test_a_body_that_is_no_report_gets_422(api, body):
    assert api.post("runs", body).status_code == 422


def test_the_limits_on_items_and_size(api):
    assert api.post("runs", [run() for _ in range(5_000)]).status_code == 200
    assert api.post("runs", [run() for _ in range(5_001)]).status_code == 413
    huge = json.dumps(run(error="x" * 20 * 2**20)).encode()
    assert api.post("runs", huge).status_code == 413
    assert api.post("runs", gzip.compress(huge), content_encoding="gzip").status_code == 413
    assert (
        api.post("runs", gzip.compress(json.dumps(run()).encode()), content_encoding="gzip").status_code
        == 200
    )
    assert Run.objects.count() == 5_001


def test_storing_makes_as_many_queries_for_500_runs_as_for_one():
    def queries_for(count):
        runs = [run(f"w{count}-{number}", "running") for number in range(count)]
        with CaptureQueriesContext(connection) as queries:
            report(*runs)
            report(*(one | {"status": "failed"} for one in runs))
        return len(queries)

    assert queries_for(1) == queries_for(500)


def test_history_pages_by_time_without_gaps_even_among_equal_times(api):
    noon = timezone.now().replace(microsecond=0) - timedelta(days=1)
    report(*(run(run_id=str(n), ended_at=noon - timedelta(hours=n // 3)) for n in range(12)), run("other"))
    bounds = {"start": noon - timedelta(hours=2), "end": noon}
    seen, cursor = [], {}
    while cursor is not None:
        page = api.get("runs", workflow="load_orders", limit=2, **bounds, **cursor).json()
        seen += [int(item["run_id"]) for item in page["items"]]
        cursor = page["next"] and {"cursor": page["next"]}
    assert seen == [2, 1, 0, 5, 4, 3, 8, 7, 6]


@pytest.mark.parametrize(
    "query", [{"cursor": "x"}, {"limit": 0}, {"start": "soon"}, {"status": "odd"}], ids=str
)
def test_a_bad_parameter_is_named(api, query):
    response = api.get("runs", **query)
    assert (response.status_code, response.json()["detail"][0]["field"]) == (422, *query)


def test_two_spellings_of_an_accent_name_one_workflow(api):
    api.post("runs", [run("caf\u00e9"), run("cafe\u0301")])
    assert Asset.objects.count() == 1
