"""Made-up credentials, by every way in and out."""

import json

import pytest
from django.apps import apps
from django.core.serializers import serialize

from alerts.common.fields import MAX_ERROR
from alerts.detection.judging import judge_backlog
from alerts.facts.catalog.models import Asset
from alerts.facts.services.models import Condition
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Alert
from alerts.intake.dbt.messages import tidy_message
from tests.support.alertmanager import alert
from tests.support.factories import Api, check, make_channel, make_user, make_webhook, report, run, subscribe

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
LEAK = "could not connect to postgresql://etl:S3cretW0rd@db/shop"
MASKED = "could not connect to postgresql://etl:[hidden]@db/shop"
LINEAGE = {
    "eventType": "FAIL",
    "job": {"name": "load", "facets": {"documentation": {"description": LEAK}}},
    "run": {"runId": "1", "facets": {"errorMessage": {"message": LEAK, "stackTrace": f"at {LEAK}"}}},
}


def everything_stored():
    return "".join(serialize("json", model.objects.all()) for model in apps.get_models())


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("runs", run(error=LEAK, description=LEAK)),
        ("runs", run(steps=[{"name": "load", "status": "failed", "error": LEAK}])),
        ("events", {"type": "test_result", "test": "unique", "status": "error", "message": LEAK}),
        ("dbt", {"runs": [run(error=LEAK)], "events": []}),
        ("lineage", LINEAGE),
        ("alertmanager", {"alerts": [alert(instance=LEAK, annotations={"summary": LEAK})]}),
        ("alertmanager", {"alerts": [alert(dsn=LEAK, db_password="S3cretW0rd")]}),
    ],
)
def test_nothing_stores_a_credential(route, body):
    assert Api("reporter").post(route, body).status_code < 300
    judge_backlog()
    stored = everything_stored()
    assert MASKED in stored
    assert "S3cretW0rd" not in stored


def test_a_cut_cannot_part_a_credential_from_what_marks_it():
    error = f"KeyError: 'id'\npassword={'S3cretW0rd' * MAX_ERROR}"
    report(run(error=error))
    assert Run.objects.get().error == tidy_message(error) == "KeyError: 'id'\npassword=[hidden]"


def test_conditions_that_differ_only_in_a_masked_label_stay_two():
    Api("reporter").post("alertmanager", {"alerts": [alert(token="one"), alert(token="two")]})
    assert Condition.objects.count() == 2


def test_what_was_stored_unmasked_is_masked_when_it_is_sent(http_receiver, smtp_receiver):
    make_webhook(http_receiver, workflows=("load", "sum"))
    make_webhook(http_receiver, "incident", workflows=("load",), format="incident")
    subscribe("sum", make_channel("chat", "slack", url=http_receiver.url("chat")))  # hears of the cause
    subscribe(
        "load", make_channel("pager", "pagerduty", routing_key="k" * 32, url=http_receiver.url("pager"))
    )
    subscribe("load", make_channel("mail", "email"), make_user().email)
    report(run("load", error="x"), run("sum", upstream=["load"]))
    Run.objects.filter(error="x").update(error=LEAK)
    Alert.objects.filter(summary="x").update(summary=LEAK, details={"message": LEAK})
    Asset.objects.update(description=LEAK)
    check()

    sent = [json.dumps(request.json) for request in http_receiver.requests]
    assert len(sent) == 4
    assert all("[hidden]" in text and "S3cretW0rd" not in text for text in sent)
    [mail] = smtp_receiver.messages
    assert MASKED in mail.get_body(("plain",)).get_content()
    assert not any("S3cretW0rd" in str(part.get_content()) for part in mail.walk() if not part.is_multipart())
