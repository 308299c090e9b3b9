"""Messages that are about no alert."""

from django.utils import timezone

from alerts.accounts.models import User
from alerts.routing.channel_state import fault_of
from alerts.routing.contacts.choosing import ways_to
from alerts.routing.contacts.models import ContactMethod
from channels.models import Channel
from channels.provider import Outcome, Result
from deliveries.quiet import QuietCalendar
from deliveries.trial import send_plain, send_test


def try_method(method: ContactMethod) -> Outcome:
    """The test button."""
    if method.obstacle:
        return Outcome(Result.DROPPED, f"It cannot be used: {method.obstacle}")
    return send_test(method.channel or Channel.installation_mail(), method.user.email)


def tell(user: User, subject: str, text: str, url: str) -> Outcome:
    """Send now by their first method; if that fails by the next, and last by email. Each try is logged.

    It talks to receivers, so call it outside any transaction. During their quiet hours nothing is sent,
    and the outcome's `pause` says for how long.
    """
    now, mail = timezone.now(), Channel.installation_mail()
    if held := _held(0, user.email):
        return held
    methods = list(user.contact_methods.select_related("bot", "channel__health"))
    channels = {method.channel.pk: method.channel for method in methods if method.channel}
    ways = ways_to(methods, None, mail, channels, lambda channel: fault_of(channel, now))
    for channel in dict.fromkeys([*(way.channel for way in ways), mail]):
        outcome = send_plain(channel, user.email, subject, text, url)
        if outcome.result is Result.SENT:
            break
    return outcome


def post(channel: Channel, address: str, subject: str, text: str, url: str) -> Outcome:
    """As `tell`, through one channel."""
    return _held(channel.pk, address) or send_plain(channel, address, subject, text, url)


def _held(channel_id: int, address: str) -> Outcome | None:
    now = timezone.now()
    hold = QuietCalendar().hold(channel_id, address, False, now)
    return Outcome(Result.RETRY, hold.reason, pause=hold.until - now) if hold and hold.until else None
