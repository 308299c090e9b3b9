from datetime import timedelta
from decimal import Decimal

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from channels.provider import Result
from tests.support.messages import NOW, failure, failures, finding, message, traceback


def test_the_body_has_the_documented_shape(line_to):
    payload = line_to("webhook").payload(message([failure(17, "load_orders")]))

    assert payload == {
        "type": "alerts.raised",
        "timestamp": "2027-01-02T02:03:10Z",
        "data": {
            "subject": "Job Failure Alert - 1 Failed Job",
            "body": None,
            "total": 1,
            "part": 1,
            "parts": 1,
            "url": "https://tocsin.example.com/messages/7/",
            "test": False,
            "alerts": [
                {
                    "id": 17,
                    "kind": "run_failed",
                    "severity": "critical",
                    "state": "open",
                    "title": "load_orders failed",
                    "summary": "KeyError: 'id'",
                    "url": "https://tocsin.example.com/alerts/17/",
                    "raised_at": "2027-01-02T02:03:10Z",
                    "occurred_at": "2027-01-02T02:03:10Z",
                    "case_id": "",
                    "incident_id": None,
                    "incident_state": None,
                    "incident_url": None,
                    "resolved_by": None,
                    "rules": [],
                    "caused_by": None,
                    "notes": [],
                    "details": {},
                    "asset": {
                        "id": 17,
                        "type": "pipeline",
                        "source": "airflow-prod",
                        "name": "load_orders",
                        "environment": "production",
                    },
                    "run": {
                        "run_id": "2027-01-02T02:17",
                        "attempt": 1,
                        "status": "failed",
                        "metadata_id": "4727",
                        "partition": None,
                        "started_at": "2027-01-02T02:00:10Z",
                        "ended_at": "2027-01-02T02:03:10Z",
                        "error": "KeyError: 'id'",
                        "url": "https://airflow.example.com/runs/17",
                    },
                }
            ],
        },
    }


def test_the_standard_library_verifies_the_signature(line_to):
    line = line_to("webhook")
    line.send(message([failure(error="注文 🔥")]))
    [request] = line.receiver.requests

    assert Webhook(line.settings.secret).verify(request.body, dict(request.headers)) == request.json
    with pytest.raises(WebhookVerificationError):
        Webhook(line_to("webhook").settings.secret).verify(request.body, dict(request.headers))


def test_a_retry_keeps_its_id_and_gets_a_new_timestamp(line_to, time_machine):
    line = line_to("webhook")
    for moment in (NOW, NOW + timedelta(hours=2)):
        time_machine.move_to(moment, tick=False)
        line.send(message())

    first, retry = (request.headers for request in line.receiver.requests)
    assert first["webhook-id"] == retry["webhook-id"] == "msg_1"
    assert int(retry["webhook-timestamp"]) - int(first["webhook-timestamp"]) == 7200


def test_nothing_is_omitted(line_to):
    data = line_to("webhook").payload(message(failures(1000, traceback()), total=2500, part=2, parts=3))[
        "data"
    ]

    assert [alert["run"]["error"] for alert in data["alerts"]] == [traceback()] * 1000
    assert (data["total"], data["part"], data["parts"]) == (2500, 2, 3)


def test_other_alerts_carry_what_was_measured(line_to):
    payload = line_to("webhook").payload(
        message([finding(details={"drift": Decimal("5.5")})], topic="resolved")
    )

    assert payload["type"] == "alerts.resolved"
    [alert] = payload["data"]["alerts"]
    assert (alert["run"], alert["details"]) == (None, {"drift": "5.5"})


def test_custom_headers_go_with_tests_too_and_stay_out_of_the_log(line_to):
    line = line_to("webhook", headers={"Authorization": "Bearer s3cr3t", "content-type": "application/x-own"})
    outcome = line.send(message(is_test=True))

    [request] = line.receiver.requests
    assert request.headers["Authorization"] == "Bearer s3cr3t"
    assert request.headers.get_all("Content-Type") == ["application/x-own"]
    assert request.json["data"]["test"] is True
    assert "s3cr3t" not in str(outcome)


def test_the_read_timeout_is_the_channels_own(line_to):
    line = line_to("webhook", read_timeout=0.1)
    line.receiver.answer("*", delay=8)
    outcome = line.send(message())

    assert (outcome.result, outcome.in_doubt) == (Result.RETRY, True)
