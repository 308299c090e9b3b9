import hashlib
import hmac
import json
from itertools import permutations

import pytest
from django.utils import timezone

from alerts.detection.judging import judge_backlog
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Alert

pytestmark = pytest.mark.django_db


@pytest.fixture
def send(client, settings):
    settings.DBT_CLOUD_SECRETS = ["another webhook's", "secret"]
    now = f"{timezone.now():%Y-%m-%dT%H:%M:%S}.123456789Z"

    def send(event, code, secret="secret", **data):
        data = {"jobName": "Daily", "runId": "7", "projectName": "Shop", "environmentName": "Prod", **data}
        times = {
            "runStartedAt": now,
            {"errored": "runErroredAt", "completed": "runFinishedAt"}.get(event, "x"): now,
        }
        data = {"runStatusCode": code, "runStatusMessage": "None", **times, **data}
        body = json.dumps({"eventType": f"job.run.{event}", "eventId": event, "timestamp": now, "data": data})
        headers = {"Authorization": hmac.new(secret.encode(), body.encode(), hashlib.sha256).hexdigest()}
        response = client.post("/api/v1/dbt-cloud", body, content_type="application/json", headers=headers)
        judge_backlog()
        return response

    return send


@pytest.mark.parametrize("events", list(permutations([("started", 3), ("errored", 20), ("completed", 20)])))
def test_a_failed_run_is_one_alert_though_it_is_also_completed(send, events):
    for event, code in events:
        assert send(event, code).status_code == 200
    alert = Alert.objects.get()
    assert (alert.title, alert.asset.source, alert.run.error) == ("Daily failed", "dbt-cloud/Shop/Prod", "")


def test_a_success_in_another_project_is_no_recovery(send):
    send("completed", 20, runStatusMessage="Database Error")
    send("completed", 10, runId="8", projectName="Other", runFinishedAt="2099-01-01T00:00:00Z")
    assert list(Alert.objects.values_list("state", "summary")) == [("open", "Database Error")]


def test_an_unknown_status_is_answered_so_that_the_webhook_stays_on(send):
    assert send("paused", 99).json() == {"accepted": 0}


def test_only_a_signed_delivery_is_taken(send, client, settings):
    assert send("errored", 20, secret="wrong").status_code == 401
    assert client.post("/api/v1/dbt-cloud", {}, content_type="application/json").status_code == 401
    settings.DBT_CLOUD_SECRETS = []
    assert "TOCSIN_DBT_CLOUD_SECRETS" in send("errored", 20, secret="").json()["detail"]
    assert not Run.objects.exists()
