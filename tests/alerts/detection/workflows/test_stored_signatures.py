from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps

from alerts.facts.workflows.models import Run, WorkflowStatus
from tests.support.escalation import handle
from tests.support.factories import check, heard, make_webhook, report, run

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
recompute = import_module("alerts.routing.escalation.migrations.0002_recompute_signatures").recompute

MISSING = (
    'Traceback (most recent call last):\n  File "load.py", line 3\n'
    'psycopg.errors.UndefinedTable: relation "orders" does not exist\nLINE 1: select * from orders'
)
LEAK = "OSError: redis://:hunter@cache is down, with password=hunter"


@pytest.mark.parametrize(
    ("fields", "stored_then"),
    [
        ({"error": MISSING}, MISSING),
        ({"error": LEAK}, LEAK),
        (
            {"steps": [{"name": "load", "status": "failed", "error": MISSING}]},
            "load: LINE 1: select * from orders\n  " + MISSING.replace("\n", "\n  "),
        ),
    ],
)
def test_an_old_problem_is_no_news_after_the_upgrade(http_receiver, fields, stored_then):
    make_webhook(http_receiver)
    handle(summarise_every=timedelta(hours=4))
    report(run(run_id="before", **fields))
    check()
    Run.objects.update(error=stored_then)
    WorkflowStatus.objects.update(signature="failed:0123456789abcdef")

    recompute(apps, None)
    for later in (run(run_id="again", **fields), run(run_id="other", error="Disk full")):
        report(later)
        check()
    assert heard(http_receiver) == [["before"], ["other"]]
