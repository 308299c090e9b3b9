import pytest

from alerts.accounts.models import AuditEntry
from alerts.routing.contacts.models import ContactMethod
from channels.models import Channel
from tests.support.configuration import tocsin  # noqa: F401

FILE = """
users:
  - email: ana@example.com
    slack_id: U012ANA
    contact_methods:
      - {type: slack, channel: bot}
      - {type: apprise, url: "ntfys://ntfy.example/hunter2", after: 5m, severities: critical}
      - email
channels:
  - {name: bot, type: slack_bot, token: xoxb-1, channel: data}
"""


def stored():
    return list(ContactMethod.objects.values_list("id", "type"))


def test_the_file_sets_keeps_and_exports_methods_without_their_secret(tocsin, monkeypatch):  # noqa: F811
    monkeypatch.setenv("CHANNEL_BOT_TOKEN", "xoxb-1")
    tocsin.apply(FILE)
    first = stored()
    assert [type for _, type in first] == ["slack", "email", "apprise"]
    assert tocsin.apply(FILE, "--prune") == "No changes.\n"
    assert tocsin.apply("users: [{email: ana@example.com}]") == "No changes.\n"
    exported = tocsin.export()
    assert tocsin.apply(exported.encode()) == "No changes.\n"
    changes = tocsin.apply(FILE.replace("hunter2", "hunter3"))
    assert "apprise url: a new value" in changes
    assert stored() == first
    assert "hunter" not in exported + changes + str(list(AuditEntry.objects.values()))

    tocsin.apply("users: [{email: ana@example.com, contact_methods: []}]")
    assert (stored(), Channel.with_built_in.exclude(type="email").count()) == ([], 1)
    assert "does without a push or SMS method" in tocsin.apply(exported.encode())
    tocsin.apply("users: []", "--prune")
    assert Channel.with_built_in.exclude(type="email").count() == 1


@pytest.mark.parametrize(
    ("methods", "fault"),
    [
        ("[email, email]", "Email is among the methods already"),
        ("[{type: slack, channel: hook}]", '"hook" is not a Slack bot channel'),
        ("[{type: email, url: 'ntfys://a/b'}]", "Only a method of the type apprise"),
        ("[apprise]", "url: This setting is required"),
        ("[{type: apprise, url: 'syslog://'}]", "The URL must start with"),
        ("[{type: email, after: 2d}]", "1d at most"),
    ],
)
def test_a_bad_method_is_refused_with_its_cause(tocsin, methods, fault):  # noqa: F811
    file = f"users: [{{email: a@example.com, contact_methods: {methods}}}]\n"
    [refusal] = tocsin.refusal(file + "channels: [{name: hook, type: webhook, url: 'https://example.com/'}]")
    assert fault in refusal
