import subprocess
from datetime import timedelta

import pytest
import requests

from alerts.detection.judging import judge_backlog
from alerts.facts.catalog.identity import AssetKey, asset_ids
from alerts.incidents.alerts.models import Alert
from alerts.routing.source import briefings, describe
from alerts.routing.workflows.subscriptions import save_choices
from alerts.web.connect.guides import alertmanager_settings
from tests.support.alertmanager import STARTED, alert, grafana_alert
from tests.support.factories import Api, check, deliver, make_channel, make_token
from tests.support.programs import find_program, free_port, is_listening, wait_until
from tests.support.sources import ago, alerts

pytestmark = pytest.mark.django_db


@pytest.fixture
def notify(clock):
    api = Api("reporter")

    def post(*items, path="alertmanager", **fields):
        body = {"version": "4", "status": "firing", "receiver": "data\\-team", "alerts": items, **fields}
        response = api.post(path, body)
        judge_backlog()
        return response

    return post


def test_a_group_that_is_sent_again_raises_only_what_is_new(notify):
    first = alert(instance="db-1", severity="Critical", annotations={"summary": "2 % left"})
    notify(first)
    assert notify(first, alert(instance="db-2")).json() == {"accepted": 2}
    assert alerts("title", "severity", "summary", "state") == [
        ("DiskFull on db-1", "critical", "2 % left", "open"),
        ("DiskFull on db-2", "warning", "alertname=DiskFull, instance=db-2", "open"),
    ]
    assert set(alerts("asset__name", "asset__source", "asset__type")) == {
        ("data-team", "alertmanager", "service")
    }


def many(count, **fields):
    return [alert(instance=str(number), **fields) for number in range(count)]


@pytest.mark.parametrize(
    ("items", "cause"),
    [
        (lambda: many(5_001), "5,001 alerts is over the limit of 5,000"),
        (lambda: [alert(**{f"l{n}": "v" for n in range(500)})], "501 labels or annotations on one alert"),
        (lambda: many(3_000, annotations={"summary": "x" * 7_000}), "The body is over the limit of 20 MB"),
    ],
    ids=["alerts", "labels", "bytes"],
)
def test_a_notification_that_is_too_large_is_one_alert_on_its_service(notify, items, cause):
    for _ in range(2):
        response = notify(*items())
        assert (response.status_code, cause in response.json()["detail"]) == (413, True)
    assert alerts("asset__name", "title", "severity", "state") == [
        ("data-team", "Alerts for data-team were refused", "critical", "open")
    ]
    assert alerts("summary")[0].startswith(cause)
    assert ("group_by" in alerts("summary")[0]) == (len(items()) > 1)


def test_refusals_are_one_alert_until_a_day_passes_without_any(notify, clock):
    for _ in range(3):
        notify(*many(5_001))
        clock.shift(timedelta(hours=20))
        notify()
    assert alerts("state") == ["open"]
    clock.shift(timedelta(hours=4))
    notify()
    notify(*many(5_001))
    assert alerts("state") == ["resolved", "open"]


def test_the_limit_on_alerts_covers_all_notifications_of_a_request():
    body = [{"receiver": "r", "alerts": many(2_501)}] * 2
    assert Api().post("alertmanager", body).status_code == 413


def test_each_alert_has_its_own_status_and_absence_resolves_nothing(notify):
    notify(alert("A"), alert("B"), alert("C"))
    notify(alert("A", "resolved"), alert("B"), truncatedAlerts=1)
    assert alerts() == [("A", "resolved"), ("B", "open"), ("C", "open")]


def test_an_end_in_the_future_does_not_resolve_a_firing_alert(notify):
    notify(alert(ended="2027-01-04T12:04:00Z"))
    assert alerts("state") == ["open"]


def test_a_new_start_is_a_new_alert_and_its_end_covers_an_earlier_one(notify):
    later = "2027-01-04T11:58:00Z"
    notify(alert(started="2027-01-04T11:00:00Z"))
    notify(alert(), alert(started=later))
    notify(alert(status="resolved"))
    assert alerts("state") == ["resolved", "resolved", "open"]


@pytest.mark.parametrize("order", [("firing", "resolved", "firing"), ("resolved", "firing", "resolved")])
def test_a_late_copy_reopens_nothing(notify, order):
    for status in order:
        notify(alert(status=status))
    assert alerts("state") == ["resolved"]


def test_an_alert_that_resumes_with_its_first_start_is_raised_again(notify, clock):
    notify(alert())
    notify(alert(status="resolved"))
    clock.shift(timedelta(minutes=10))
    notify(alert())
    notify(alert())
    assert alerts("state") == ["resolved", "open"]


def test_it_reaches_the_services_channels_even_after_days_behind_a_silence(notify, http_receiver):
    key = AssetKey("data-team", "eu", "service")
    hook = make_channel("hook", url=http_receiver.url("hook"), send_recovery=True)
    save_choices({asset_ids([key])[key]: {hook.pk: []}})
    started = ago(days=3).isoformat()
    for status in ("firing", "firing", "resolved"):
        notify(alert(status=status, started=started), path="alertmanager?source=eu")
        check()
        deliver()
    assert [request.json["type"] for request in http_receiver.requests] == [
        "alerts.raised",
        "alerts.resolved",
    ]


def test_odd_text_is_cleaned_and_a_broken_alert_stores_nothing(notify):
    refused = notify(alert("A"), alert("B", started="soon"))
    assert (refused.status_code, refused.json()["detail"][0]["field"]) == (422, "alerts.1.startsAt")
    assert alerts() == []
    notify(alert("A\x00\ud800", annotations={"a\x00": "x" * 50_000}) | {"generatorURL": "javascript:1"})
    assert (Alert.objects.get().title, Alert.objects.get().details["url"]) == ("A", "")


def test_grafana_shows_its_values_the_runbook_and_the_panel(notify):
    notes = {"summary": "Orders are late", "runbook_url": "https://wiki.example.com/lag"}
    notify(grafana_alert(values={"B": 93.25, "C": 1}, annotations=notes), version="1")
    assert alerts("summary") == ["Orders are late\nValue: B=93.25, C=1"]
    [briefing] = briefings(describe([Alert.objects.get().pk]).values(), ()).values()
    assert briefing.runbook == "https://wiki.example.com/lag"
    assert Alert.objects.get().details["url"].endswith("viewPanel=7")


@pytest.mark.parametrize("values", [None, [], {"B": "NaN"}])
def test_without_numbers_grafanas_own_text_of_them_is_shown(notify, values):
    notify(grafana_alert() | {"values": values, "valueString": "[ var='B' value=NaN ]"})
    assert alerts("summary")[0].endswith("\nValue: [ var='B' value=NaN ]")


def test_a_grafana_rule_without_data_is_named(notify):
    notify(grafana_alert("DatasourceNoData", rulename="Orders lag"))
    assert alerts("title") == ["DatasourceNoData on Orders lag"]


END = "2027-01-04T11:55:00Z"


@pytest.mark.parametrize("starts", [[END, END], [STARTED, END], [END, STARTED], ["2027-01-04T11:45:00Z"]])
def test_an_end_with_another_start_ends_the_alert_that_fired(notify, starts):
    notify(grafana_alert(values={"B": 93}))
    for start in starts:
        notify(grafana_alert(values={"B": 2}, status="resolved", started=start, ended=END))
    assert alerts("state") == ["resolved"]
    notify(grafana_alert(started="2027-01-04T11:56:00Z"))
    notify(grafana_alert(status="resolved", started=END, ended=END))
    assert alerts("state") == ["resolved", "open"]


def test_a_later_spell_of_which_only_the_end_arrives_is_still_raised(notify):
    notify(alert(status="resolved", ended=END))
    notify(alert(status="resolved", started="2027-01-04T11:56:00Z"))
    assert alerts("state") == ["resolved", "resolved"]


@pytest.mark.django_db(transaction=True)
def test_the_real_alertmanager_fires_and_resolves_with_the_settings_that_we_hand_out(live_server, tmp_path):
    route = "route: {receiver: tocsin, group_wait: 0s, group_interval: 200ms, repeat_interval: 200ms}\n"
    (tmp_path / "am.yml").write_text(route + alertmanager_settings(live_server.url, make_token("reporter")))
    port, session = free_port(), requests.Session()
    session.trust_env = False
    options = [f"--config.file={tmp_path}/am.yml", f"--storage.path={tmp_path}", "--cluster.listen-address="]
    command = [find_program("prometheus-alertmanager"), *options, f"--web.listen-address=127.0.0.1:{port}"]

    def send(until):
        body = {"labels": {"alertname": "DiskFull"}, "startsAt": started, "endsAt": until.isoformat()}
        session.post(f"http://127.0.0.1:{port}/api/v2/alerts", json=[body]).raise_for_status()

    def states():
        judge_backlog()
        return alerts("state")

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: is_listening(port), "Alertmanager")
            started = ago(minutes=1).isoformat()
            send(until=ago(hours=-1))
            wait_until(lambda: states() == ["open"], "the alert")
            send(until=ago())
            wait_until(lambda: "resolved" in states(), "its end")
        finally:
            process.kill()
    assert alerts() == [("DiskFull", "resolved")]
