"""From a real database and a real dbt to people's mail."""

import json
import re

import psycopg
import pytest
import time_machine
from django.utils import timezone

from alerts.detection.judging import judge_backlog
from alerts.intake.sources.models import Source
from alerts.intake.sources.polling import lease_due, poll
from alerts.routing.resolver.routes import WINDOW
from tests.support.dbt import report_dbt
from tests.support.factories import check
from tests.support.rules import describe, mailed, make_rule

pytestmark = pytest.mark.django_db


def test_a_dropped_column_reaches_owners_up_to_two_steps_downstream_once_each(postgres, smtp_receiver, clock):
    url = postgres.new_database()
    name = url.rpartition("/")[2]
    source = Source(name="warehouse", type="postgresql")
    source.settings = source.provider.settings_class(
        host="127.0.0.1", port=postgres.port, database=name, username="tocsin", sslmode="disable"
    )
    source.save()
    describe(f"{name}.public.orders", owners=["owner@example.com"])
    describe("one", upstream=[f"{name}.public.orders"], owners=["owner@example.com"])
    describe("two", upstream=["one"], owners=["two@example.com"])
    describe("three", upstream=["two"], owners=["three@example.com"])
    owners = [{"internal": "owners", "downstream": 2}]
    make_rule(sources=["table"], triggers=[{"schema_changes": ["deleted"]}], destinations=owners)

    with psycopg.connect(url, autocommit=True) as database:
        for statement in (
            "CREATE TABLE orders (id bigint, total numeric(10, 2))",
            "ALTER TABLE orders DROP COLUMN total",
            "INSERT INTO orders VALUES (1)",
        ):
            database.execute(statement)
            [state] = lease_due(timezone.now())
            poll(state)
            judge_backlog()
            check()
            clock.shift(source.interval * 2)

    assert mailed(smtp_receiver) == ["owner@example.com", "two@example.com"]
    assert "Deleted: total (numeric(10,2))." in smtp_receiver.messages[0].get_body(["plain"]).get_content()


def test_three_failing_dbt_tests_on_one_table_give_one_message_with_their_row_counts(
    dbt_target, smtp_receiver
):
    failing = [{"test_case_status": ["failed"]}]
    make_rule(sources=["test_case"], triggers=failing, destinations=[{"internal": "owners"}])
    report_dbt(dbt_target)
    with time_machine.travel(timezone.now() + WINDOW):
        check()

    [mail] = smtp_receiver.messages_to("ana@example.com")
    _first_line, text = mail.get_body(["plain"]).get_content().split("\n", 1)
    results = json.loads((dbt_target / "run_results.json").read_text())["results"]
    counts = sorted(str(result["failures"]) for result in results if result["status"] == "fail")
    assert mail["Subject"] == "Data Alert - 3 Alerts on warehouse.main.orders"
    assert text.count("failed on warehouse.main.orders") == 3
    assert sorted(re.findall(r"Affected rows: (\d+)", text)) == counts
