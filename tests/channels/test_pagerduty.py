from tests.support.channels import ROUTING_KEY
from tests.support.messages import failure, finding, message, traceback


def test_a_failure_triggers_an_event_that_names_the_error(line_to):
    line = line_to("pagerduty")
    outcome = line.send(message([failure(name="load_orders", error=traceback())]))
    event = line.receiver.requests[0].json

    assert (event["routing_key"], event["event_action"]) == (ROUTING_KEY, "trigger")
    assert event["payload"]["summary"] == "load_orders failed: KeyError: 'id'"
    assert (event["payload"]["source"], event["payload"]["severity"]) == ("airflow-prod", "critical")
    assert event["payload"]["custom_details"]["error"] == traceback()
    assert ROUTING_KEY not in outcome.content


def test_acknowledging_and_resolving_name_the_event_that_was_triggered(line_to):
    line = line_to("pagerduty")
    key = line.payload(message())["dedup_key"]

    for topic, action in {"acknowledged": "acknowledge", "resolved": "resolve"}.items():
        event = line.payload(message(id="later", topic=topic))
        assert event == {"routing_key": ROUTING_KEY, "event_action": action, "dedup_key": key}


def test_alerts_installations_and_tests_never_share_a_key(line_to):
    line = line_to("pagerduty")
    messages = [message(), message([failure(2)]), message(installation_id="other"), message(is_test=True)]
    assert len({line.payload(each)["dedup_key"] for each in messages}) == 4


def test_a_test_and_a_failure_that_has_recovered_are_only_information(line_to):
    line = line_to("pagerduty")
    for each in (message(is_test=True), message([failure(state="resolved")])):
        assert line.payload(each)["payload"]["severity"] == "info"


def test_a_huge_alert_fits(line_to):
    line = line_to("pagerduty")
    huge = "🔥" * 200_000
    for each in (message([finding(title=huge, summary=huge, details={"rows": huge})]), message(body=huge)):
        assert len(line.payload(each)["payload"]["summary"].encode()) <= 1024
        assert len(line.receiver.requests[-1].body) <= 100_000


def test_what_was_measured_has_round_numbers_and_plain_times(line_to):
    details = {"expected": 994.5482626, "ratio": 0.123456, "since": "2027-03-02T07:00:00.123456+01:00"}
    event = line_to("pagerduty").payload(message([finding(details=details | {"entity": "20270302"})]))
    assert event["payload"]["custom_details"]["measured"] == {
        "expected": 995,
        "ratio": 0.123,
        "since": "2027-03-02 06:00:00 UTC",
        "entity": "20270302",
    }
