"""What release 0.1.0 stored opens whole, and what it had not delivered goes once.

The files in `release_1/` were written at 01:55 UTC on Monday 4 January 2027, and are never written again.
Each run's id says what had become of it by then.
"""

import gzip
import hashlib
import json
import re
import shutil
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.instance import Instance
from tests.support.operations import KEY
from tests.support.programs import wait_until

RELEASE = Path(__file__).with_name("release_1")
FILE = (RELEASE / "tocsin.yaml").read_text()
NEXT_MORNING = datetime(2027, 1, 4, 9, tzinfo=UTC)
ADMIN_TOKEN = "tocsin_xDvLInhlYs6PwQbg-RECJk5NqZ1QDwT8Iww7Uk60v5Q"
DOUBTED_MESSAGE = "9f7c96a89ade48b18ff9d2d0cc208b38"
PORT_THEN = 18301  # nothing is sent before the channels are moved to the test's own receiver
RUN_ID = re.compile(r"\b[a-z]{4,}-\d\b")
OWED = {
    ("/room", "held-1"),
    ("/room", "held-2"),
    ("ana@example.com", "held-1"),
    ("ana@example.com", "held-2"),
    ("/tickets", "muted-1"),
    ("/daily", "digest-1"),
    ("/flaky", "retried-1"),
    ("/slow", "doubted-1"),
    ("/checked", "unchecked-1"),
    ("/checked", "unjudged-1"),
    ("/checked", "kept-1"),
    ("/lead", "escalating-1"),
    ("root@example.com", "escalating-1"),
}
RUNS = {run for _, run in OWED} | {
    *("abandoned-1", "acknowledged-1", "history-1", "ledger-1", "patient-1"),
    *("recovered-1", "repeat-1", "repeat-2", "unheard-1"),
}
STORED_CODES = {"delivered": 26, "send_failed": 20, "quiet_hours": 6, "no_recipients": 4} | dict.fromkeys(
    ["acknowledged", "channel_inactive", "digest", "muted", "reached_nobody", "repeat", "withheld"], 1
)


def secrets(port):
    urls = re.findall(r"CHANNEL_(\w+)_URL", FILE)
    return {f"CHANNEL_{name}_URL": f"http://127.0.0.1:{port}/{name.lower()}" for name in urls} | {
        "CHANNEL_PUSH_URL": f"json://127.0.0.1:{port}/push",
        "CHANNEL_BOT_TOKEN": "xoxb-made-up",
        "CHANNEL_PAGER_ROUTING_KEY": "0123456789abcdef" * 2,
        "CHANNEL_TICKETS_AUTHORIZATION": "made-up",
        "SOURCE_AIRFLOW_PROD_TOKEN": "made-up",
        "SOURCE_WAREHOUSE_PASSWORD": "made-up",
    }


def row_counts(backup):
    counts = Counter()
    for line in map(json.loads, gzip.decompress(backup.read_bytes()).splitlines()):
        if isinstance(line, dict):
            table = line.get("table")
        else:
            counts[table] += 1
    return counts


def told(http_receiver, smtp_receiver):
    """How many messages named each run, at each path and address."""
    texts = [(request.path, request.body.decode()) for request in http_receiver.requests]
    texts += [(m.recipients[0], m.get_body(["plain"]).get_content()) for m in smtp_receiver.messages]
    return Counter((place, run) for place, text in texts for run in RUNS.intersection(RUN_ID.findall(text)))


@pytest.fixture(params=["sqlite", "postgresql"])
def upgraded(request, tmp_path, smtp_receiver):
    variables = {"TOCSIN_ENCRYPTION_KEYS": KEY, "EMAIL_URL": smtp_receiver.url, "TOCSIN_TOKEN": ADMIN_TOKEN}
    if request.param == "postgresql":
        variables["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    with Instance(tmp_path, **variables, **secrets(PORT_THEN)).set_clock(NEXT_MORNING) as instance:
        instance.command("restore", RELEASE / "tocsin.backup")
        instance.session.headers["Authorization"] = f"Bearer {ADMIN_TOKEN}"
        yield instance


def test_everything_opens_and_what_was_undelivered_goes_once(upgraded, http_receiver, smtp_receiver):
    upgraded.command("backup", upgraded.home / "again")
    assert not row_counts(RELEASE / "tocsin.backup") - row_counts(upgraded.home / "again")
    assert upgraded.apply(FILE) == "No changes.\n"  # so the secrets opened too

    upgraded.environment |= secrets(http_receiver.port)
    upgraded.apply(FILE.replace(str(PORT_THEN), str(http_receiver.port)))
    upgraded.serve()
    stored = [row for row in upgraded.api("log", limit=200)["items"] if row["at"] < "2027-01-04T02"]
    assert Counter(row["code"] for row in stored) == STORED_CODES
    of_rule = [row for row in stored if row["code"] == "reached_nobody" or row["channel"] == "space"]
    ledger = next(rule for rule in upgraded.api("rules")["items"] if rule["name"] == "Ledger failures")
    assert [row["rule_id"] for row in of_rule] == [None, ledger["id"], ledger["id"]]  # first an escalation
    unsent = upgraded.home / "unsent" / hashlib.sha256(upgraded.url.encode()).hexdigest()[:16]
    unsent.mkdir(parents=True)
    shutil.copy(next(RELEASE.glob("*.report")), unsent)
    upgraded.command("run", "another_job", "--", "true")
    assert upgraded.api("runs", workflow="kept_job")["items"][0]["error"] == "KeyError: id"

    upgraded.api("checks", {})
    wait_until(lambda: told(http_receiver, smtp_receiver).keys() >= OWED, "what was owed")
    upgraded.command("check_failures")
    assert told(http_receiver, smtp_receiver) == dict.fromkeys(OWED, 1)
    assert DOUBTED_MESSAGE in http_receiver.requests_to("slow")[0].headers["webhook-id"]
    [acknowledged] = upgraded.api("alerts", state="acknowledged")["items"]
    assert acknowledged["note"] == "Known; fixed on Monday"
