"""Release 0.1.0 paged for every failure. Its alerts become incidents, which close all those pages.

That release wrote `release_1_paged/` while it really ran, with the pager `down` answering 503.
`open_keys.json` is what the other two pagers had open by then. The files are never written again.
"""

import gzip
import json
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from tests.support.instance import Instance
from tests.support.operations import KEY
from tests.support.programs import wait_until

RELEASE = Path(__file__).with_name("release_1_paged")
BACKUP = RELEASE / "tocsin.backup"
WRITTEN_AT = datetime.fromisoformat(json.loads(gzip.decompress(BACKUP.read_bytes()).splitlines()[0])["at"])
OPEN_KEYS = json.loads((RELEASE / "open_keys.json").read_text())


@pytest.fixture(params=["sqlite", "postgresql"])
def upgraded(request, tmp_path, http_receiver):
    variables = {"TOCSIN_ENCRYPTION_KEYS": KEY, "ROUTING_KEY": "0123456789abcdef" * 2}
    variables["RECEIVER"] = f"http://127.0.0.1:{http_receiver.port}"
    if request.param == "postgresql":
        variables["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    with Instance(tmp_path, **variables).set_clock(WRITTEN_AT + timedelta(minutes=10)) as instance:
        instance.command("restore", BACKUP)
        instance.apply((RELEASE / "tocsin.yaml").read_text())
        instance.sign_in("operator")
        yield instance.serve()


def test_stored_alerts_become_incidents_that_close_every_page(upgraded, http_receiver):
    def events(pager):
        return [
            (sent.json["event_action"], sent.json["dedup_key"]) for sent in http_receiver.requests_to(pager)
        ]

    def open_keys(pager):
        last = dict.fromkeys(OPEN_KEYS.get(pager, ()), "trigger") | {
            key: action for action, key in events(pager)
        }
        return [key for key, action in last.items() if action != "resolve"]

    def incident(workflow):
        return upgraded.api("incidents", workflow=workflow)["items"][0]

    def logged(workflow):
        return {(row["channel"], row["code"]) for row in upgraded.api("log", workflow=workflow)["items"]}

    def sent_of(workflow):
        return upgraded.api("log", workflow=workflow, status="sent")["items"]

    listed = upgraded.api("incidents")["items"]
    assert [
        (one["asset"]["name"], one["state"], one["alert_count"], one["follower_count"], one["note"])
        for one in reversed(listed)
    ] == [
        ("stuck", "resolved", 2, 0, "A bad file"),
        ("stuck", "open", 12, 0, ""),
        ("taken", "acknowledged", 2, 0, "On it"),
        ("extract", "open", 1, 1, ""),
        ("unpaged", "open", 2, 0, ""),
        ("summarised", "open", 3, 0, ""),
        ("orders", "resolved", 1, 0, "Planned"),
    ]
    assert "S3cretly" not in str(listed)
    assert incident("taken")["acknowledged_until"] is None
    timeline = upgraded.api(f"incidents/{listed[-1]['id']}")["timeline"]
    assert [(entry["type"], entry["note"]) for entry in timeline if not entry["destination"]] == [
        *(("raised", ""), ("repeated", ""), ("acknowledged", "A bad file"), ("resolved", ""))
    ]

    failure = {"run_id": "next", "status": "failed", "error": "OSError: no space left for batch 99"}
    upgraded.api("runs", [failure | {"workflow": "stuck"}, failure | {"workflow": "new", "error": ""}])
    upgraded.api("checks", {})
    wait_until(lambda: logged("stuck") >= {("pager", "repeat"), ("room", "repeat")}, "the repeat")
    wait_until(lambda: len(events("down")) == 2, "the undelivered pages")
    assert {request.path for request in http_receiver.requests} == {"/down"}
    assert incident("new")["id"] > listed[0]["id"]

    upgraded.api("runs", {"workflow": "summarised", "run_id": "fixed", "status": "successful"})
    wait_until(lambda: len(sent_of("summarised")) == 2, "what waited for a summary")
    upgraded.command("check_failures")
    alerts = upgraded.api("alerts", workflow="summarised")["items"]
    assert [len(upgraded.api("log", alert=one["id"], status="sent")["items"]) for one in alerts] == [1, 1, 1]

    assert [len(open_keys(pager)) for pager in ("pager", "lead", "down")] == [16, 1, 2]
    upgraded.api("runs", {"workflow": "stuck", "run_id": "fixed", "status": "successful"})
    upgraded.api("incidents/resolve", {"ids": [one["id"] for one in listed]})
    wait_until(lambda: not any(map(open_keys, ("pager", "lead", "down"))), "every page to close")
    assert [action for action, _ in events("pager") + events("lead")] == ["resolve"] * 17
