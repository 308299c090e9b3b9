"""A team's three kinds of destination, on one loopback receiver."""

from alerts.incidents.alerts.models import Incident
from tests.support.escalation import subjects
from tests.support.factories import make_channel, subscribe
from tests.support.pagers import pages_in


class Team:
    """A pager, a chat channel and a webhook, all immediate."""

    def __init__(self, receiver, *workflows, name=""):
        self._receiver, self._name = receiver, name
        self.pager = self._channel("pager", "pagerduty", routing_key="k" * 32)
        self.chat = self._channel("chat", "slack", send_recovery=True)
        self.hook = self._channel("hook", "webhook", send_recovery=True)
        self.watch(*workflows)

    def _channel(self, name, type, **fields):
        name = self._name + name
        return make_channel(name, type, pace="immediate", url=self._receiver.url(name), **fields)

    def watch(self, *workflows):
        for workflow in workflows:
            for channel in (self.pager, self.chat, self.hook):
                subscribe(workflow, channel)

    @property
    def events(self):
        return [request.json for request in self._receiver.requests_to(self.pager.name)]

    @property
    def actions(self):
        return [event["event_action"] for event in self.events]

    @property
    def pages(self):
        """The asset of each incident that was opened at the pager."""
        return [page["payload"]["component"] for page in pages_in(self.events)[0]]

    @property
    def open_pages(self):
        """The state of each that is not resolved."""
        return pages_in(self.events)[1]

    @property
    def chat_subjects(self):
        return subjects(self.chat.name)

    def hooked(self, topic="raised"):
        bodies = [request.json for request in self._receiver.requests_to(self.hook.name)]
        return [
            alert for body in bodies if body["type"] == f"alerts.{topic}" for alert in body["data"]["alerts"]
        ]


def incident_of(workflow="load_orders"):
    return Incident.objects.filter(asset__name=workflow).latest("id")
