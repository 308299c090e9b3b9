"""Alerts as Alertmanager posts them."""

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
