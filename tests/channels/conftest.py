import json
from dataclasses import dataclass

import pytest

from channels.provider import Provider, Settings
from channels.registry import providers
from tests.support.certificates import trusted_certificate as trusted_certificate
from tests.support.channels import PATH, QUERY, ROUTING_KEY, strings


@dataclass
class Line:
    """A provider, set up to send to a loopback receiver."""

    provider: Provider
    settings: Settings
    receiver: object

    def send(self, message):
        return self.provider.send(self.settings, message)

    def payload(self, message):
        self.send(message)
        return self.receiver.requests[-1].json

    def received(self):
        """All the text of the last message, as one string."""
        if self.provider.needs_address:
            return self.receiver.messages[-1].get_body(["plain"]).get_content()
        return "\n".join(strings(json.loads(self.receiver.requests[-1].body)))


@pytest.fixture
def line_to(request):
    def line_to(key, **given):
        provider = providers()[key]
        if provider.needs_address:
            receiver, values = request.getfixturevalue("smtp_receiver"), {}
        else:
            receiver = request.getfixturevalue("http_receiver")
            values = {"url": f"{receiver.url(PATH)}?{QUERY}"}
        if key == "pagerduty":
            values["routing_key"] = ROUTING_KEY
        if key == "slack_bot":
            values |= {"token": "xoxb-s3cr3t", "channel": "#data"}
            receiver.answer("*", body={"ok": True, "channel": "C1", "ts": "1.000100"})
        values |= given
        if key == "apprise":
            values["url"] = values["url"].replace("http://", "json://")
        return Line(provider, provider.settings_class.model_validate(values), receiver)

    return line_to
