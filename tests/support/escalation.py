from alerts.routing.escalation.configure import HandlingSettings, save_settings
from deliveries.models import LogEntry
from tests.support.factories import make_workflow


def handle(workflow="load_orders", **settings):
    save_settings({make_workflow(workflow).pk: HandlingSettings(**settings)})


def subjects(channel):
    sent = LogEntry.objects.filter(status="sent", channel_name=channel)
    return list(sent.order_by("id").values_list("subject", flat=True))


def reasons(status):
    return list(LogEntry.objects.filter(status=status).order_by("id").values_list("reason", flat=True))


def notes(receiver, name="hook"):
    return [alert["notes"] for alert in receiver.requests_to(name)[-1].json["data"]["alerts"]]
