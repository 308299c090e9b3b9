"""Without EMAIL_URL, the installation's mail goes through the server of an Email channel."""

from django.conf import settings

from channels.configure import stored_settings
from channels.models import INSTALLATION_MAIL, Channel


def mail_lender() -> Channel | None:
    """The first active Email channel with a server of its own. One that works comes before a dead one."""
    channels = Channel.objects.filter(type="email", active=True).select_related("health")
    lenders = (one for one in channels if getattr(stored_settings(one), "host", ""))
    return min(lenders, key=is_dead, default=None)


def is_dead(channel: Channel) -> bool:
    return hasattr(channel, "health") and channel.health.dead


def has_mail_server() -> bool:
    return bool(settings.EMAIL_URL or mail_lender())


def with_mail_server(channel: Channel) -> Channel:
    """Any channel, ready to send. It looks for a lender once, and stores nothing."""
    if channel.name == INSTALLATION_MAIL and not (settings.EMAIL_URL or channel.borrowed):
        lender = mail_lender()
        channel.borrowed = lender.settings if lender else channel.provider.settings_class()
        channel.lender_name = lender.name if lender else ""
    return channel
