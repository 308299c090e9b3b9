from datetime import datetime

import pytest

from alerts.detection.expectations.models import Expectation
from alerts.facts.catalog.models import Asset
from alerts.intake.sources.tools.prefect.api import FlowRun, PrefectApi, PrefectSettings
from tests.support.receivers import Answer
from tests.support.sources import StandIn, ago, alerts, last_error, left_out, make_source, poll_now, runs

pytestmark = pytest.mark.django_db


class Prefect(StandIn):
    """Its fields, its limit and its CSRF check are those of the server of 3.10.0."""

    limit = 3
    csrf_tokens = None  # by client, when the protection is on

    def __init__(self):
        super().__init__()
        self.runs, self.after_a_page = {}, lambda: None
        self.deployments, self.automations = [], []

    def deploy(self, flow, name, *schedules, **fields):
        listed = [{"active": s.pop("active", True), "schedule": {"timezone": None, **s}} for s in schedules]
        usual = {"description": None, "paused": False, "tags": [], "labels": {"prefect.flow.id": flow}}
        self.deployments.append(
            {"id": name, "name": name, "flow_id": flow, "schedules": listed} | usual | fields
        )

    def automate(self, deployment, related, expect="prefect.flow-run.Completed"):
        trigger = {"type": "event", "match": {}, "match_related": related, "expect": [expect]}
        action = {"type": "run-deployment", "source": "selected", "deployment_id": deployment}
        self.automations.append(
            {"id": str(len(self.automations)), "enabled": True, "trigger": trigger, "actions": [action]}
        )

    def run(self, pk, state, ended=None, message=None, **fields):
        ended = (
            (ended or ago(seconds=1)) if state in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") else None
        )
        self.runs[pk] = {
            "id": pk,
            "name": f"brave-{pk}",
            "flow_id": "load",
            "state_type": state,
            "state_name": state.title(),
            "state": {"message": message},
            "start_time": None,
            "end_time": ended and ended.isoformat(),
            **fields,
        }

    def respond(self, request, query):
        if request.path == "/api/csrf-token":
            if self.csrf_tokens is None:
                return Answer(422, {"detail": "CSRF protection is disabled."})
            self.csrf_tokens[query["client"]] = token = f"token-{len(self.requests)}"
            return {"token": token, "client": query["client"]}
        if self.csrf_tokens is not None:
            token, client = (request.headers.get(f"Prefect-Csrf-{name}") for name in ("Token", "Client"))
            if not token or self.csrf_tokens.get(client) != token:
                return Answer(403, {"detail": "Missing CSRF token."})
        body, kind = request.json, request.path.split("/")[2]
        if body.get("limit", 0) > self.limit:
            return Answer(422)
        if kind not in body:
            return getattr(self, kind)[body["offset"] :][: self.limit]
        if kind != "flow_runs":
            return [{"id": pk, "name": pk} for pk in body[kind]["id"]["any_"]][: self.limit]
        if states := body["flow_runs"].get("state"):
            found = [run for run in self.runs.values() if run["state_type"] in states["type"]["any_"]]
            return found[body["offset"] :][: self.limit]
        assert body["sort"] == "END_TIME_DESC"
        bounds = body["flow_runs"]["end_time"]
        after, before = (
            datetime.fromisoformat(bounds[key] or "2200-01-01T00:00Z") for key in ("after_", "before_")
        )
        ended = [
            r
            for r in self.runs.values()
            if r["end_time"] and after <= datetime.fromisoformat(r["end_time"]) <= before
        ]
        page = sorted(ended, key=lambda run: run["end_time"], reverse=True)[body["offset"] :][: self.limit]
        self.after_a_page()
        return page


@pytest.fixture
def prefect():
    with Prefect() as server:
        make_source("prefect", url=server.url(), api_key="pnu_secret")
        yield server


def test_states_go_by_their_type_and_not_their_name(prefect):
    prefect.run("1", "FAILED", state_name="TimedOut", flow_id="a")
    prefect.run("2", "CRASHED", message="Process exited with SIGKILL", flow_id="b")
    prefect.run("3", "CANCELLED", flow_id="c")
    prefect.run("4", "SCHEDULED", state_name="AwaitingRetry")
    prefect.run("5", "SCHEDULED", state_name="Late")
    prefect.run("6", "RUNNING")
    poll_now()
    assert sorted(alerts("title", "summary")) == [
        ("a failed", "TimedOut"),
        ("b failed", "Process exited with SIGKILL"),
        ("c was aborted", "Cancelled"),
    ]
    assert sorted(runs("run_id")) == ["1", "2", "3", "6"]
    assert prefect.requests[0].headers["Authorization"] == "Bearer pnu_secret"


def test_a_retry_that_succeeds_is_no_failure(prefect):
    for state in ("RUNNING", "SCHEDULED", "RUNNING", "COMPLETED"):
        prefect.run("1", state)
        poll_now()
    assert (runs("attempt", "status"), alerts()) == ([(1, "successful")], [])


def test_a_retry_that_crashes_before_it_starts_is_a_new_failure(prefect):
    for minutes in (5, 2):
        prefect.run("1", "CRASHED", ended=ago(minutes=minutes), run_count=0)
        poll_now()
        poll_now()
    assert alerts("run__attempt") == [1, 2]


def test_a_new_state_with_the_same_end_is_the_same_failure_until_it_is_a_success(prefect):
    ended = ago(minutes=1)
    for state in ("FAILED", "CRASHED", "COMPLETED", "COMPLETED"):
        prefect.run("1", state, ended=ended)
        poll_now()
    assert alerts() == [("load failed", "resolved")]
    assert runs("status") == ["failed", "successful"]


def test_paging_passes_over_nothing_when_times_tie_or_a_run_leaves_the_list(prefect):
    times = [ago(minutes=minutes) for minutes in range(10)]
    for number, minutes in enumerate([1, 2, 3, 4, 4, 4, 4, 4, 4, 4, 5]):
        prefect.run(str(number), "COMPLETED", ended=times[minutes])
    prefect.after_a_page = lambda: prefect.run("0", "SCHEDULED")
    poll_now()
    assert (sorted(map(int, runs("run_id"))), last_error()) == (list(range(11)), "")


def test_each_deployment_is_a_workflow_and_an_inline_subflow_is_none(prefect):
    prefect.run("1", "FAILED", ended=ago(minutes=2), deployment_id="eu")
    prefect.run("2", "COMPLETED", deployment_id="us", parent_task_run_id="t")
    prefect.run("3", "FAILED", flow_id="inner", parent_task_run_id="t")
    poll_now()
    assert sorted(runs("asset__name")) == ["load/eu", "load/us"]
    assert alerts() == [("load/eu failed", "open")]


@pytest.mark.parametrize(
    ("url", "pages"),
    [
        ("https://prefect.example.com/api/", "https://prefect.example.com"),
        ("https://api.example.com", "https://api.example.com"),
        (
            "https://api.prefect.cloud/api/accounts/a/workspaces/w",
            "https://app.prefect.cloud/account/a/workspace/w",
        ),
    ],
)
def test_links_lead_to_the_web_pages(url, pages):
    assert (
        PrefectApi(PrefectSettings(url=url)).link_to(FlowRun(id="7", flow_id="f"))
        == f"{pages}/runs/flow-run/7"
    )


def test_csrf_protection_is_met_with_a_token_and_another_refusal_keeps_its_cause(prefect):
    prefect.csrf_tokens = {}
    prefect.run("1", "FAILED")
    poll_now()
    assert (alerts("title"), last_error()) == (["load failed"], "")
    prefect.csrf_tokens = None
    prefect.answer("/api/flow_runs/filter", Answer(403, {"detail": "Not your workspace"}))
    poll_now()
    assert "Not your workspace" in last_error()


def test_deployments_bring_their_owners_and_what_starts_them(prefect):
    prefect.deploy("load", "eu", tags=["owner:Finance", "daily"], description="Loads orders")
    prefect.deploy("load", "us", labels={"owner": "Ana@example.com, Sales"})
    for name in ("by id", "by name", "on failure"):
        prefect.deploy("report", name)
    prefect.automate("by id", {"prefect.resource.id": "prefect.deployment.eu"})
    prefect.automate(
        "by name", {"prefect.resource.name": ["eu", "us"], "prefect.resource.role": "deployment"}
    )
    prefect.automate("on failure", {"prefect.resource.name": "eu"}, expect="prefect.flow-run.Failed")
    poll_now()
    assert list(
        Asset.objects.filter(name__startswith="load").values_list("owners", "tags", "description")
    ) == [
        (["Finance"], ["daily", "owner:Finance"], "Loads orders"),
        (["ana@example.com", "Sales"], [], ""),
    ]
    assert set(Asset.objects.filter(upstream__isnull=False).values_list("name", "upstream__name")) == {
        ("report/by id", "load/eu"),
        ("report/by name", "load/eu"),
        ("report/by name", "load/us"),
    }


@pytest.mark.parametrize(
    ("schedules", "declared"),
    [
        ([{"cron": "0 2 * * *", "timezone": "Europe/Rome"}], [("0 2 * * *", "Europe/Rome", False)]),
        ([{"interval": 5400.0}], [("every 1h 30m", "UTC", False)]),
        ([{"cron": "0 1 * * *", "active": False}, {"cron": "0 2 * * *"}], [("0 2 * * *", "UTC", False)]),
        ([{"cron": "0 1 * * *", "active": False}], [("0 1 * * *", "UTC", True)]),
        ([{"cron": "0 0 1-7 * 1", "day_or": False}, {"rrule": "FREQ=DAILY"}, {"cron": "0 0 * * * 30"}], []),
    ],
)
def test_only_a_schedule_that_tocsin_can_follow_is_taken(prefect, schedules, declared):
    prefect.deploy("load", "eu", *schedules)
    poll_now()
    assert [expected.declared[:3] for expected in Expectation.objects.all()] == declared
    assert last_error() == ""


def test_odd_runs_hold_up_no_other_wherever_a_page_ends(prefect):
    for number in range(10):
        fields = {"flow_id": None} if 2 <= number <= 7 else {"flow_id": f"flow{number}", "start_time": "soon"}
        prefect.run(str(number), "FAILED", ended=ago(seconds=10 + number), **fields)
    for number in range(3):
        prefect.run(f"far{number}", "FAILED", flow_id=f"far{number}", end_time="2200-01-01T00:00:00Z")
        prefect.runs[f"far{number}"]["name"] = None
    poll_now()
    assert sorted(alerts("run__run_id")) == ["0", "1", "8", "9", "far0", "far1", "far2"]
    assert (last_error(), "The start_time of id=9" in left_out()) == ("", True)
