"""No credential is stored, and the upgrade masks those that release 0.1.0 stored."""

import json
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection

from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Alert, Incident
from tests.support.alertmanager import alert
from tests.support.factories import Api, check, make_webhook, report, report_events, run
from tests.support.rules import make_rule, result

pytestmark = pytest.mark.django_db
migration = import_module("alerts.system.migrations.0003_mask_stored_errors")
LEAK = "cannot reach postgresql://etl:S3cretly@db/shop"
LINK = "https://ci:S3cretly@ci.example.com/7"


def tables_with(text):
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            if text in str(cursor.fetchall()):
                found.add(table)
    return found


def test_no_table_keeps_a_credential_and_names_stay(http_receiver, monkeypatch):
    make_webhook(http_receiver, workflows=["load_orders", "password=name"])
    make_rule(sources=["test_case"])
    with monkeypatch.context() as then:
        then.setattr("channels.masking._hints_in", lambda text: ())
        then.setattr("alerts.common.fields.without_login", str)
        steps = [{"name": "load", "status": "failed", "error": LEAK}]
        report(run(error=LEAK, description=LEAK, url=LINK), run(steps=steps), run("password=name"))
        report_events(result(message=LEAK, description=LEAK, url=LINK))
        firing = alert(annotations={"summary": LEAK}, instance=LEAK) | {"generatorURL": LINK}
        assert Api().post("alertmanager", json.dumps({"alerts": [firing]})).status_code == 200
        event = {
            "eventType": "FAIL",
            "eventTime": "2027-01-04T11:59:00Z",
            "job": {"namespace": "spark", "name": "clean"},
            "run": {
                "runId": "01900000-0000-7000-8000-000000000001",
                "facets": {"errorMessage": {"message": LEAK}},
            },
        }
        assert Api().post("lineage", json.dumps(event)).status_code < 300
        check()
    Incident.objects.update(title="", summary="")  # an upgrade makes them afterwards, from masked alerts
    leaking = tables_with("S3cretly")
    assert len(leaking) >= 9

    monkeypatch.setattr(migration, "_PAGE", 2)
    migration.mask_stored(apps, None)
    assert tables_with("S3cretly") == set()
    assert tables_with("etl:[hidden]@db") == leaking
    assert Alert.objects.filter(title="password=name failed").exists()


@pytest.mark.parametrize(
    ("link", "stored"),
    [
        (LINK, "https://ci.example.com/7"),
        ("HTTP://token@ci.example.com", "HTTP://ci.example.com"),
        ("https://ci:p@ss@ci.example.com/@ana?to=a@b", "https://ci.example.com/@ana?to=a@b"),
        ("https://ci.example.com?to=a@b", "https://ci.example.com?to=a@b"),
    ],
)
def test_a_link_loses_its_login_and_nothing_else(link, stored):
    report(run(url=link))
    assert Run.objects.get().url == stored
