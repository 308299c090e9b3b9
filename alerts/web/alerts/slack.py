"""Slack calls this when someone presses a button. Its signature stands in for a sign-in."""

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from alerts.accounts.models import User
from alerts.accounts.roles import Permission
from alerts.common.absolute_urls import absolute_url
from alerts.incidents.alerts.models import Activity, Alert, Incident, State
from alerts.incidents.causes.regroup import regroup
from alerts.incidents.listing import heads
from alerts.routing.incidents import actions
from alerts.web.pages.access import public
from channels.configure import stored_settings
from channels.models import Channel
from channels.providers.slack_bot import revise
from channels.providers.slack_bot.callback import (
    BRIEFLY,
    Press,
    answer_privately,
    confirmed_email,
    is_signed,
    read_press,
)
from channels.providers.slack_bot.payload import Button
from channels.providers.slack_bot.settings import SlackBotSettings
from deliveries.compose import as_they_now_read
from deliveries.db.locks import alerts_lock, outbox_lock
from deliveries.models import Envelope
from deliveries.threads import alerts_under

MAX_BYTES = 1_000_000  # a press quotes its message, which is some 10 KB


class _RefusedError(Exception):
    """Its words are for whoever pressed."""


@public
@csrf_exempt
@require_POST
def slack_action(request: HttpRequest) -> HttpResponse:
    body = request.read(MAX_BYTES)
    press = read_press(body)
    envelope = press and Envelope.objects.filter(uid=press.message_id).first()
    channel = envelope and Channel.with_built_in.filter(pk=envelope.channel_id, active=True).first()
    settings = stored_settings(channel) if channel else None
    # One answer for every refusal, so that it tells nobody which messages exist.
    if not (
        press
        and envelope
        and channel
        and isinstance(settings, SlackBotSettings)
        and is_signed(body, request.headers, settings.signing_secret, timezone.now())
    ):
        return HttpResponse("The signature is wrong or too old.", status=403, content_type="text/plain")
    try:
        user = _user_behind(press, settings)
    except _RefusedError as refusal:
        is_direct = channel.built_in or bool(envelope.address)
        # Only a user can be assigned anything, and a direct message has no channel to trust.
        if not settings.anyone_may_answer or press.button is Button.TAKE or is_direct:
            answer_privately(settings, press, f"Nothing was changed. {refusal}")
            return HttpResponse()
        user = None
    if not _carry_out(press, envelope, user):
        answer_privately(settings, press, "Nothing was changed. That is done already, or no longer applies.")
    # The outbox revises only some of a thread's messages, after quiet hours, and none for an assignment.
    if envelope.reference:
        for message in as_they_now_read([envelope]).values():
            revise(settings, message, BRIEFLY)
    return HttpResponse()


def _user_behind(press: Press, settings: SlackBotSettings) -> User:
    """One who may answer."""
    users = list(User.objects.filter(slack_id=press.member_id).exclude(slack_id=""))
    users = [user for user in users if user.is_active] or users[:1]
    if len(users) != 1:  # people enter their own ID, so two may claim one
        email = confirmed_email(settings, press)
        found = [
            user for user in users or User.objects.filter(email=email, slack_id="") if user.email == email
        ]
        if users and not found:
            raise _RefusedError(
                "Several Tocsin users have your Slack ID. Ask an administrator to take it off the others."
            )
        users = found
    if not users:
        raise _RefusedError(
            f"Tocsin does not know this Slack account. Enter {press.member_id} as the Slack ID at "
            f"{absolute_url('profile')} and press again, or ask an administrator for "
            "an account."
        )
    [user] = users
    if not user.is_active:
        raise _RefusedError("Your Tocsin account is deactivated. Ask an administrator to activate it.")
    if Permission.ACKNOWLEDGE_ALERTS not in user.permissions:
        raise _RefusedError(
            "Your Tocsin account may not acknowledge alerts. Ask an administrator for that permission, "
            "or for the operator role."
        )
    return user


def _carry_out(press: Press, envelope: Envelope, user: User | None) -> bool:
    """Whether it changed anything. Under the lock, so that of two presses the second finds nothing to do."""
    by = user.email if user else press.by
    with alerts_lock(), outbox_lock():
        incidents = _meant(press, envelope)
        ids = list(incidents.values_list("id", flat=True))
        if press.button is Button.RESOLVE:
            return bool(actions.resolve(ids, by))
        still_open = list(incidents.filter(state=State.OPEN).values_list("id", flat=True))
        assigned = actions.assign(ids, user, by) if press.button is Button.TAKE else []
        return bool(actions.acknowledge(still_open, by) or assigned)


def _meant(press: Press, envelope: Envelope) -> QuerySet[Incident]:
    regroup()
    alerts = Alert.objects.filter(id__among=alerts_under(envelope))
    # Not a cause's followers as well, or a squad that hears only of those would no longer be told.
    incidents = heads(Incident.objects.filter(id__in=alerts.values("incident"))).filter(resolved_at=None)
    if not press.at:
        return incidents
    # A press that is sent again must not undo what has happened since.
    undone = [Activity.Action.REOPENED, *([Activity.Action.ASSIGNED] if press.button is Button.TAKE else [])]
    since = Activity.objects.filter(
        incident__in=alerts.values("incident"), action__in=undone, at__gt=press.at
    )
    return incidents.exclude(id__in=since.values("incident"))
