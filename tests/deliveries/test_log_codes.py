import re
from importlib import import_module
from pathlib import Path

import pytest
from django.apps import apps

from alerts.routing.rules.editing import save_rule
from alerts.routing.rules.models import Rule
from deliveries.codes import ReasonCode
from deliveries.models import LogEntry
from tests.support.factories import Api, check, log_rows, make_channel, make_user, report, run

pytestmark = pytest.mark.django_db


@pytest.fixture
def rules(http_receiver):
    """Two that fired, each with a destination that came to nobody. The first has been renamed since."""
    made = []
    for name in ("first", "second"):
        make_channel(name, url=http_receiver.url(name))
        rule = Rule(name=name, sources=["pipeline"], triggers=[{"pipeline_status": ["failed"]}])
        rule.destinations = [{"channel": name}, {"internal": "owners"}]
        save_rule(rule)
        made.append(rule)
    report(run())
    check()
    made[0].name = "renamed"
    save_rule(made[0])
    return made


def test_a_renamed_rule_keeps_its_log_rows(rules, client):
    client.force_login(make_user(role="admin"))
    for rule in rules:
        rows = client.get(f"/rules/{rule.pk}/").context["deliveries"]
        assert sorted((row.status, row.rule_id) for row in rows) == [("sent", rule.pk), ("skipped", rule.pk)]


def test_the_api_gives_the_code_and_the_rule(rules):
    rows = Api().get("log", status="sent").json()["items"]
    assert sorted((row["code"], row["rule_id"]) for row in rows) == [("delivered", rule.pk) for rule in rules]


def test_rows_from_before_the_codes_get_what_they_would_be_written_with(rules):
    written = log_rows("code", "rule_id")
    LogEntry.objects.update(code="", rule_id=None)
    for operation in import_module("deliveries.migrations.0009_code_stored_rows").Migration.operations:
        operation.code(apps, None)
    assert log_rows("code", "rule_id") == written


def test_every_code_is_documented():
    page = (Path(__file__).parents[2] / "docs/api.md").read_text()
    assert set(ReasonCode) <= set(re.findall(r"`(\w+)`", page))
