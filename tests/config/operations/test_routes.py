"""What a token may do through the commands' routes, and what they never show."""

import gzip
import json
from argparse import Namespace
from datetime import timedelta

import pytest
from auditlog.models import LogEntry
from django.test import Client
from django.utils import timezone
from markdown_it import MarkdownIt

from alerts.accounts.models import Token, User
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Mute
from config.client.failure import CommandFailedError
from config.client.progress import Progress
from config.client.remote import apply as apply_command
from config.client.remote.following import follow
from config.client.server import Server
from config.file.applying import apply
from config.file.exporting import export
from config.operations import importing
from tests.support.configuration import EVERYTHING, SECRETS
from tests.support.factories import make_token, report, run

pytestmark = pytest.mark.django_db

END = "end: 2099-01-01T00:00Z"
RUNS = b"workflow,run_id,status,ended_at\nfin_a,1,success,2020-01-01\nops_b,1,success,2020-01-01\n"


def client_of(token):
    return Client(headers={"Authorization": f"Bearer {token}"})


def post(text, role="admin", **options):
    body = json.dumps({"text": text, **options})
    return client_of(make_token(role)).post("/api/v1/configuration", body, "application/json")


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize("section", ["users", "sources", "channels", "rules", "teams", "templates"])
def test_an_operator_cannot_apply_what_its_pages_would_refuse(section, dry_run):
    response = post(f"workflows: [{{name: a}}]\n{section}: []", "operator", dry_run=dry_run, prune=True)
    assert response.status_code == 403
    assert response.json()["detail"].endswith(f"may apply {section}")
    assert export() == ""


@pytest.mark.parametrize("entry", ["name: a", 'match: "none_yet_*"'])
def test_an_operator_cannot_send_alerts_to_a_stranger(entry):
    apply(b"channels: [{name: mail, type: email}]", {})
    text = f"workflows: [{{{entry}, alerts: [{{channel: mail, former_users: [x@example.com]}}]}}]"
    [fault] = post(text, "operator").json()["detail"]
    assert "Only an admin token" in fault["message"]
    assert post(text).status_code == 200


def test_an_operators_changes_are_put_down_to_its_token():
    answer = post(f"mutes: [{{name: m, reason: r, assets: a, {END}}}]", "operator").json()
    assert answer["changes"] == [{"action": "created", "kind": "mute", "name": "m", "details": []}]
    assert LogEntry.objects.get(object_repr="m").actor_email == f"token {Token.objects.get().name}"


def test_a_misspelt_option_applies_nothing():
    assert post("workflows: [{name: a}]", dryrun=True).status_code == 422
    assert export() == ""


def test_an_export_has_only_what_the_role_sees_in_pages():
    apply(EVERYTHING.encode(), SECRETS)
    whole, part = (client_of(make_token(r)).get("/api/v1/configuration").json() for r in ("admin", "viewer"))
    assert whole == {"text": export(), "left_out": []}
    assert set(part["left_out"]) >= {"users", "channels", "sources", "rotations"}
    sections = {line for line in part["text"].splitlines() if line[:1].isalpha()}
    assert "rules:" in sections
    assert not sections & {"users:", "channels:", "sources:"}


def test_the_servers_variables_are_neither_read_nor_suggested(monkeypatch):
    monkeypatch.setenv("SERVER_SECRET", "hunter2hunter2")
    faults = post('x-a: "${SERVER_SECRET}"\nx-b: "${SERVER_SECRE}"').json()["detail"]
    assert [fault["message"] for fault in faults] == [
        "The environment variable SERVER_SECRET is not set.",
        "The environment variable SERVER_SECRE is not set.",
    ]
    post(f'mutes: [{{name: m, reason: "${{SERVER_SECRET:-none}}", assets: a, {END}}}]')
    assert Mute.objects.get().reason == "none"


@pytest.mark.parametrize("value", ["hush", "Hush  Hush", 'hush"é\\hush', "hush-" * 60, "hush_a, hush_b"])
def test_no_answer_or_audit_row_shows_a_value(value):
    report(run(ended_at=timezone.now() - timedelta(days=2)))
    post(f"mutes: [{{name: m, reason: r, assets: a, {END}}}]")
    variables = {"V": value, "MAIL": "Hush@Example.com", "ROLE": "admin"}
    text = f"""
users: [{{email: "${{MAIL}}", role: "${{ROLE}}"}}]
channels: [{{name: mail, type: email}}]
mutes: [{{name: m, reason: "${{V}}", assets: "${{V}}", {END}}}]
workflows:
- {{name: load_orders, description: "${{V}}", alerts: [{{channel: mail, recipients: "${{MAIL}}"}}]}}
"""
    answers = [
        post(text, variables=variables, dry_run=True),
        post(text, variables=variables, dry_run=True, markdown=True),
        post(text, variables=variables),
        post('workflows: [{name: a, severity: "${V}", "${V}": 1}]', variables=variables),
    ]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 422]
    assert "reason: r -> ${V}" in answers[2].json()["output"]
    assert "${MAIL}: messages 0 -> 1" in answers[0].json()["output"].replace(")", "")
    trail = list(LogEntry.objects.values_list("object_repr", "changes"))
    assert "hush" not in f"{[answer.json() for answer in answers]}{trail}".lower()
    assert Mute.objects.get().reason == " ".join(value.split())
    assert LogEntry.objects.get_for_object(User.objects.get()).get().changes["role"][1] == "admin"


def test_only_variables_that_values_name_leave_the_client(tmp_path, monkeypatch):
    client, sent = client_of(make_token("admin")), []

    def call(method, route, body, timeout):
        sent.append(body.get("variables"))
        return client.post(f"/api/v1{route}", json.dumps(body), "application/json").json()

    for name in ("USED", "AFTER_A_HASH", "IN_A_COMMENT", "ESCAPED", "UNNAMED"):
        monkeypatch.setenv(name, name.lower())
    (file := tmp_path / "f.yaml").write_text(
        'x-a: "${USED} $${ESCAPED} # ${AFTER_A_HASH}"  # ${IN_A_COMMENT}', encoding="utf-16"
    )
    apply_command.main([str(file)], Namespace(address="here", call=call))
    assert sent == [None, {"USED": "used", "AFTER_A_HASH": "after_a_hash"}]


def test_names_stay_text_in_markdown(settings):
    report(run(ended_at=timezone.now() - timedelta(days=2)))
    name = "``` | @all <img src=x> [a](http://a.test) `"
    text = f"""
channels: [{{name: "{name}", type: slack, url: "https://hooks.example.com/a"}}]
workflows: [{{name: load_orders, alerts: ["{name}"]}}]
"""
    output = post(text, dry_run=True, markdown=True).json()["output"]
    blocks = MarkdownIt().enable("table").parse(output)
    parts = [child for block in blocks for child in block.children or [block]]
    assert [part.type for part in parts if "@all" in part.content] == ["fence", "code_inline"]
    assert f"`{settings.BASE_URL}`" in output
    assert "| 0 → **1** |" in output


def test_markdown_fits_a_comment():
    names = ", ".join(f"{{name: {'w' * 400}{number}}}" for number in range(200))
    output = post(f"workflows: [{names}]", dry_run=True, markdown=True).json()["output"]
    assert len(output) < 65_536
    assert "Dry run: 200 to be created." in output
    assert "more. Without `--markdown`, all are listed." in output


def test_pruning_leaves_the_mutes_that_people_made():
    apply(f"mutes: [{{name: filed, reason: r, assets: a, {END}}}]".encode(), {})
    body = {"name": "deploy", "reason": "r", "assets": ["a"], "for": "2h"}
    assert (
        client_of(make_token("operator")).post("/api/v1/mutes", body, "application/json").status_code == 201
    )
    assert post("mutes: []", prune=True).json()["output"] == "- mute filed\n1 deleted.\n"

    assert post(export(), prune=True).json()["changes"] == []  # a file that lists it takes it over
    assert post("mutes: []", prune=True).json()["output"] == "- mute deploy\n1 deleted.\n"


def upload(token, body, query=""):
    headers = {"Content-Encoding": "gzip"}
    response = client_of(token).post(
        f"/api/v1/commands/import_runs?{query}", body, "text/csv", headers=headers
    )
    return [json.loads(line) for line in response.streaming_content]


def test_an_import_keeps_to_its_token_and_its_limits(transactional_db, tmp_path, monkeypatch):
    limited = make_token("reporter")
    Token.objects.update(names=["fin_*"])
    assert 'may not report on "ops_b". Nothing' in upload(limited, gzip.compress(RUNS))[-1]["error"]

    token = make_token("reporter")
    (on_the_server := tmp_path / "runs.csv").write_bytes(RUNS)
    assert "the file is empty" in upload(token, gzip.compress(b""), f"file={on_the_server}")[-1]["error"]
    assert "not valid gzip" in upload(token, gzip.compress(RUNS)[:-9])[-1]["error"]
    assert upload(token, gzip.compress(RUNS), "timezone=../../etc/passwd")[-1]["exit"] == 2
    with importing._one_upload:
        assert "busy with another import" in upload(token, gzip.compress(RUNS))[-1]["error"]
    with monkeypatch.context() as smaller:
        smaller.setattr(importing, "LARGEST_FILE", len(RUNS) - 1)
        assert "split the file" in upload(token, gzip.compress(RUNS))[-1]["error"]
    assert not Run.objects.exists()

    *_, progress, summary, ending = upload(token, gzip.compress(RUNS), "file=runs.csv")
    assert progress == {"progress": "Storing", "share": 1}
    assert (summary, ending) == ({"out": "Imported 2 runs from runs.csv."}, {"exit": 0})


def test_progress_is_shown_and_an_answer_that_stops_short_is_a_failure(http_receiver, monkeypatch):
    shown = []
    monkeypatch.setattr(Progress, "__exit__", lambda bar, *_: shown.append((bar.label, bar.done / bar.total)))
    http_receiver.answer(
        "/api/v1/commands/import_runs",
        body=b'{"progress": "Storing", "share": 0.5}\n',
        headers={"Content-Type": "application/x-ndjson"},
    )
    with pytest.raises(CommandFailedError, match="was lost"):
        follow(Server(http_receiver.url(""), "token"), "/commands/import_runs", "Try again.")
    assert shown == [("Storing", 0.5)]
