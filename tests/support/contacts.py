from datetime import timedelta

from alerts.routing.contacts.editing import save_method
from alerts.routing.contacts.models import ContactMethod
from tests.support.factories import make_channel


def make_bot(receiver, name="bot", **fields):
    receiver.answer("slack/chat.postMessage", body={"ok": True, "channel": "D1", "ts": "1.000100"})
    receiver.answer("slack/chat.update", body={"ok": True})
    return make_channel(
        name, "slack_bot", url=receiver.url("slack"), token="xoxb-1", channel="#data", **fields
    )


def push_url(receiver, path="push"):
    return receiver.url(path).replace("http://", "json://")


def add_method(user, type, minutes=0, url="", **fields):
    method = ContactMethod(user=user, type=type, after=timedelta(minutes=minutes), **fields)
    save_method(method, url)
    return method
