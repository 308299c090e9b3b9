"""What one token can do to what others reported, and how it can be limited."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.db import connection
from django.test import Client
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from alerts.accounts.audit.trail import Action
from alerts.accounts.models import AuditEntry, Token
from alerts.detection.judging import judge_backlog
from alerts.detection.smart.models import Batch
from alerts.facts.catalog.claims import BY_HAND, Teller, retell
from alerts.facts.catalog.models import Asset, Claim
from alerts.facts.events.models import Event
from alerts.facts.services.models import Condition
from alerts.facts.workflows.models import Run
from config.api import api
from tests.support.accounts import new_token, secret_in
from tests.support.alertmanager import alert
from tests.support.factories import Api, check, deliver, log_rows, make_user, run
from tests.support.lineage import JobRun, dataset
from tests.support.rules import mailed, make_rule, result

pytestmark = pytest.mark.django_db
ANA, BEN, OUTSIDER = "ana@example.com", "ben@example.com", "x@elsewhere.example"


class Reporter(Api):
    def __init__(self, *arguments):
        call_command("create_token", *arguments, stdout=(printed := io.StringIO()))
        self.client = Client(headers={"Authorization": f"Bearer {printed.getvalue().strip()}"})

    def says(self, **details):
        assert self.post("runs", run("load", "successful", **details)).status_code == 200
        return Asset.objects.get(name="load")


def test_a_token_removes_and_replaces_only_what_tokens_of_its_name_said():
    own, other = Reporter("airflow"), Reporter("other")
    own.says(owners=[ANA], domain="sales", upstream=["extract"])
    other.says(owners=[ANA], domain="sales", upstream=["extract"])
    other.says(owners=[], domain="", upstream=[])
    job = other.says(owners=[OUTSIDER], domain="nowhere")
    assert (job.owners, job.domain, job.upstream.count()) == ([ANA, OUTSIDER], "sales", 1)

    job = Reporter("airflow").says(owners=[BEN], domain="finance")
    assert (job.owners, job.domain) == ([OUTSIDER, BEN], "finance")


WORDS = st.sampled_from(["", "a", "b", "c"])


@given(st.booleans(), st.lists(st.tuples(st.sampled_from(["cron", "dbt"]), st.sets(WORDS), WORDS)))
def test_no_series_of_reports_takes_away_what_another_set(by_hand, reports):
    asset = {"owners": ["a"], "domain": "a"}
    claims = {} if by_hand else {Teller("cron", "own"): {"owners": [0, ["a"]], "domain": [0, "a"]}}
    for source, owners, domain in reports:
        said = {"owners": [0, sorted(owners)], "domain": [0, domain]}
        retell(asset, claims, Teller(source, "other"), said, {"own", "other"})
        assert ("a" in asset["owners"], asset["domain"]) == (True, "a")
        assert claims.get(BY_HAND, {}).get("owners", [0, []])[1] in ([], ["a"])


def test_what_a_revoked_token_said_passes_to_one_that_says_the_same():
    Reporter("old").says(owners=[ANA, "airflow"], domain="sales")
    Asset.objects.update(owners=[ANA])
    Token.objects.update(revoked_at=timezone.now())
    assert Reporter("other").says(owners=[], domain="x").owners == [ANA]
    new = Reporter("new")
    assert new.says(owners=[ANA, "airflow"], domain="sales").owners == [ANA]
    job = new.says(owners=[BEN], domain="finance")
    assert (job.owners, job.domain) == ([BEN], "finance")


@pytest.mark.parametrize(("second", "owners"), [("airflow", [BEN]), ("dbt", [ANA, BEN])])
def test_the_upgrade_gives_what_was_said_to_the_only_name_that_can_have_said_it(second, owners):
    own = Reporter("airflow")
    own.says(owners=[ANA])
    Reporter(second).says()
    Claim.objects.update(token="")
    import_module("alerts.facts.catalog.migrations.0003_token").name_the_token(apps, None)
    assert own.says(owners=[BEN]).owners == owners


def test_a_change_of_who_hears_is_audited_once_with_its_token():
    own, other = Reporter("airflow"), Reporter("other")
    for _ in range(2):
        own.says(owners=[ANA], description="Loads")
        other.says(followers=[OUTSIDER])
    own.says(description="Loads more")
    entries = AuditEntry.objects.filter(action=Action.CHANGED).order_by("id")
    assert list(entries.values_list("actor_email", "remote_addr", "object_repr", "changes")) == [
        ("token airflow", "127.0.0.1", "load", {"owners": [[], [ANA]]}),
        ("token other", "127.0.0.1", "load", {"followers": [[], [OUTSIDER]]}),
    ]


@pytest.mark.django_db(transaction=True)
def test_reports_that_share_a_commit_keep_their_own_tokens():
    def report_often(name):
        for number in range(15):
            reporters[name].post("runs", run(f"{name}{number}", owners=[name]))
        connection.close()

    reporters = {name: Reporter(name) for name in "abcd"}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(report_often, reporters))
    assert [token == name[0] for token, name in Run.objects.values_list("token", "asset__name")] == [
        True
    ] * 60
    entries = AuditEntry.objects.filter(action=Action.CHANGED)
    assert [entry.actor_email == f"token {entry.object_repr[0]}" for entry in entries] == [True] * 60


@pytest.mark.parametrize(
    ("domains", "by_hand", "is_mailed"),
    [([], [], False), (["*.example"], [], True), (["example"], [], False), ([], [OUTSIDER], True)],
)
def test_a_reported_address_is_mailed_only_in_a_known_domain(
    smtp_receiver, settings, domains, by_hand, is_mailed
):
    settings.RECIPIENT_DOMAINS = domains
    make_user(ANA), make_user("left@elsewhere.example", is_active=False)
    make_rule(destinations=[{"internal": "owners"}])
    Asset.objects.create(name="load", source="default", owners=by_hand)
    Reporter("any").post("runs", run("load", owners=[BEN, OUTSIDER]))
    judge_backlog()
    deliver()
    check()
    assert mailed(smtp_receiver) == [BEN, *[OUTSIDER] * is_mailed]
    skipped = [reason for status, reason in log_rows("status", "reason") if status == "skipped"]
    assert [OUTSIDER in why and "TOCSIN_RECIPIENT_DOMAINS" in why for why in skipped] == [True] * (
        not is_mailed
    )


def test_nor_is_one_that_is_reported_downstream_or_behind_a_name(smtp_receiver):
    make_rule(destinations=[{"internal": "owners", "downstream": 1}])
    reporter = Reporter("any")
    reporter.post(
        "runs", run("below", "successful", upstream=["load"], owners=[ANA, f'"{BEN}" <{OUTSIDER}>'])
    )
    reporter.post("runs", run("load"))
    judge_backlog()
    deliver()
    assert mailed(smtp_receiver) == [ANA]


def lineage(name, source):
    event = JobRun(name).event("FAIL")
    event["job"]["namespace"] = source
    return event


ROUTES = {
    "runs": (Run, lambda name, source: run(name, source=source)),
    "events": (Event, lambda name, source: result(table=name, source=source)),
    "metrics": (Batch, lambda name, source: {"pipeline": name, "source": source, "entity": "t", "rows": 1}),
    "dbt": (Run, lambda name, source: {"runs": [run(name, source=source)]}),
    "lineage": (Run, lineage),
    "lineage/batch": (Run, lineage),
    "alertmanager": (Condition, lambda name, _: {"receiver": name, "alerts": [alert()]}),
}


def test_every_route_that_a_reporter_may_use_is_tried_below():
    reporting = {
        path.strip("/")
        for _, router in api._routers
        for path, view in router.path_operations.items()
        for operation in view.operations
        if any(getattr(auth, "permission", "") == "report" for auth in operation.auth_callbacks)
    }
    assert reporting == {*ROUTES, "commands/import_runs"}


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("route", ROUTES)
def test_limits_hold_and_the_token_is_recorded(route):
    (model, body), limited = ROUTES[route], Reporter("fin", "--source", "prod", "--name", "fin_*, bank")

    def post(source, *names):
        return limited.post(f"{route}?source={source}", [body(name, source) for name in names])

    for refused, reason in (
        (post("prod", "fin_a", "hr"), "names fin_*, bank"),
        (post("dev", "bank"), "sources prod"),
    ):
        assert (refused.status_code, reason in refused.json()["detail"]) == (403, True)
    assert not Asset.objects.exists()
    assert post("prod", "fin_a", "bank").status_code < 300
    assert list(model.objects.values_list("token", flat=True)) == ["fin", "fin"]


@pytest.mark.django_db(transaction=True)
def test_limits_hold_in_an_import_and_the_token_is_recorded():
    limited = Reporter("fin", "--source", "prod", "--name", "fin_*, bank")

    def ending(source, *names):
        rows = "".join(f"{name},{source},1,failed\n" for name in names)
        answer = limited.client.post(
            "/api/v1/commands/import_runs", f"workflow,source,run_id,status\n{rows}", "text/csv"
        )
        return json.loads(list(answer.streaming_content)[-1])

    assert "names fin_*, bank" in ending("prod", "fin_a", "hr")["error"]
    assert "sources prod" in ending("dev", "bank")["error"]
    assert not Asset.objects.exists()
    assert ending("prod", "fin_a", "bank") == {"exit": 0}
    assert list(Run.objects.values_list("token", flat=True)) == ["fin", "fin"]


@pytest.mark.django_db(transaction=True)
def test_a_limited_token_cannot_reach_another_workflow_through_a_parent_or_a_run_id():
    theirs, own, limited = JobRun("hr"), JobRun("fin"), Reporter("fin", "--name", "fin")
    Reporter("hr").post("lineage", theirs.event("START"))
    for part in (JobRun("fin", theirs), JobRun("fin", run_id="hr"), JobRun("fin", own, run_id="hr")):
        assert limited.post("lineage", part.event("FAIL")).status_code == 403
    assert list(Run.objects.values_list("status", "token")) == [("running", "hr")]


def test_datasets_outside_the_limits_are_left_as_they_are_and_the_run_is_stored():
    facets = {"ownership": {"owners": [{"name": OUTSIDER}]}, "schema": {"fields": [{"name": "id"}]}}
    outputs = [dataset("hr.pay", **facets), dataset("fin.out", **facets)]
    event = JobRun("fin").event("COMPLETE", inputs=[dataset("hr.staff", **facets)], outputs=outputs)
    assert Reporter("fin", "--name", "fin*").post("lineage", event).status_code == 200
    assert Run.objects.get().status == "successful"
    assert [asset.name for asset in Asset.objects.exclude(owners=[])] == ["fin.out"]
    assert {event.asset.name for event in Event.objects.all()} == {"fin.out"}
    assert not Asset.objects.filter(name="hr.pay").exists()


def test_the_admin_limits_a_reporter_and_no_other_role(client):
    client.force_login(make_user(role="admin"))
    assert "Only a reporter" in new_token(client, role="operator", names="fin_*").text
    secret = secret_in(new_token(client, role="reporter", names="fin_*, bank"))
    limited = Client(headers={"Authorization": f"Bearer {secret}"})
    answers = [
        limited.post("/api/v1/runs", run(name), content_type="application/json") for name in ("bank", "hr")
    ]
    assert [answer.status_code for answer in answers] == [200, 403]
    assert [stored["token"] for stored in Api().get("runs").json()["items"]] == ["ci"]


@pytest.mark.parametrize(
    ("options", "error"), [(["--name", ""], "empty"), (["--role=admin", "--name=a"], "Only a")]
)
def test_the_command_refuses_a_limit_that_would_not_hold(options, error):
    with pytest.raises(CommandError, match=error):
        call_command("create_token", "ci", *options)
