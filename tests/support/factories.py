"""Short ways to set the scene and move it on, through the same functions that the product calls."""

from datetime import timedelta
from itertools import count

from django.test import Client

from alerts.accounts.models import Token, User
from alerts.detection.check.check import run_check
from alerts.detection.judging import judge_backlog
from alerts.facts.catalog.identity import AssetKey, asset_ids
from alerts.facts.catalog.models import Asset
from alerts.facts.events.reports import EVENT_REPORTS
from alerts.facts.events.store import store_events
from alerts.facts.workflows.reports import RUN_REPORTS
from alerts.facts.workflows.store import store_runs
from alerts.routing.workflows.subscriptions import choices_of, save_choices
from channels.models import Channel
from deliveries.courier import Courier
from deliveries.models import LogEntry

PASSWORD = "a long test password"
_run_numbers = count(1)


def make_user(email="ana@example.com", role="operator", **fields):
    return User.objects.create_user(email, PASSWORD, role=role, **fields)


def make_token(role="admin"):
    token = Token(name=role, role=role)
    secret = token.generate_secret()
    token.save()
    return secret


def make_channel(name, type="webhook", *, pace="check", active=True, send_recovery=False, **settings):
    channel = Channel(name=name, type=type, pace=pace, active=active, send_recovery=send_recovery)
    channel.fallback = settings.pop("fallback", False)
    channel.settings = channel.provider.settings_class.model_validate(settings)
    channel.save()
    return channel


def make_workflow(name, source="default"):
    key = AssetKey(name, source, "pipeline")
    return Asset.objects.get(pk=asset_ids([key])[key])


def subscribe(workflow, channel, *recipients):
    """Add a channel to the workflow of that name."""
    asset = make_workflow(workflow)
    save_choices({asset.pk: choices_of([asset.pk])[asset.pk] | {channel.pk: recipients}})
    return asset


def run(workflow="load_orders", status="failed", **fields):
    return {"workflow": workflow, "run_id": f"run-{next(_run_numbers)}", "status": status, **fields}


def report(*runs):
    """Store the reports and judge them, as a worker would."""
    store_runs(RUN_REPORTS.validate_python(list(runs)))
    judge_backlog()


def report_events(*events):
    """Store the events and judge them, as a worker would."""
    store_events(EVENT_REPORTS.validate_python(list(events)))
    judge_backlog()


def deliver():
    """Send whatever is due now."""
    Courier().run(horizon=timedelta())


def check():
    result = run_check("a test")
    deliver()
    return result


def log_rows(*fields):
    return list(LogEntry.objects.order_by("id").values_list(*(fields or ("status", "channel_name"))))


def make_webhook(receiver, name="hook", workflows=("load_orders",), **fields):
    """A webhook channel at the receiver's path of the same name, picked for the workflows."""
    channel = make_channel(name, url=receiver.url(name), **fields)
    for workflow in workflows:
        subscribe(workflow, channel)
    return channel


def heard(receiver, name="hook"):
    """The run ids in each request that a webhook got."""
    return [
        [alert["run"]["run_id"] for alert in request.json["data"]["alerts"]]
        for request in receiver.requests_to(name)
    ]


class Api:
    """The API through Django's test client."""

    def __init__(self, role="admin"):
        self.client = Client(headers={"Authorization": f"Bearer {make_token(role)}"})

    def get(self, path, **query):
        return self.client.get(f"/api/v1/{path}", query)

    def post(self, path, body="", **headers):
        return self.client.post(f"/api/v1/{path}", body, content_type="application/json", headers=headers)

    def put(self, path, body):
        return self.client.put(f"/api/v1/{path}", body, content_type="application/json")

    def patch(self, path, body):
        return self.client.patch(f"/api/v1/{path}", body, content_type="application/json")

    def delete(self, path):
        return self.client.delete(f"/api/v1/{path}")
