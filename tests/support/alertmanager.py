"""Alerts as Alertmanager and Grafana post them."""

from django.utils import timezone

STARTED = "2027-01-04T11:50:00.123456789Z"


def alert(name="DiskFull", status="firing", started=STARTED, ended=None, annotations=None, **labels):
    return {
        "status": status,
        "labels": {"alertname": name, **labels},
        "annotations": annotations,
        "startsAt": started,
        "endsAt": ended or ("0001-01-01T00:00:00Z" if status == "firing" else timezone.now().isoformat()),
        "generatorURL": "http://prometheus.example.com/graph",
    }


def grafana_alert(name="Orders lag", values=None, **fields):
    """With the fields of `ExtendedAlert` in grafana/alerting. Go writes a map that was never made as null."""
    dashboard = "https://grafana.example.com/d/orders?orgId=1"
    texts = (f"[ var='{query}' labels={{}} value={value} ]" for query, value in (values or {}).items())
    return alert(name, grafana_folder="Data", **fields) | {
        "generatorURL": "https://grafana.example.com/alerting/grafana/be1x/view?orgId=1",
        "fingerprint": "57c6d9296de2ad39",
        "silenceURL": "https://grafana.example.com/alerting/silence/new?alertmanager=grafana",
        "dashboardURL": dashboard,
        "panelURL": f"{dashboard}&viewPanel=7",
        "values": values,
        "valueString": ", ".join(texts),
        "orgId": 1,
    }
