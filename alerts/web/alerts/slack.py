"""Slack calls this when someone presses Acknowledge. Its signature stands in for a sign-in."""

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from alerts.incidents.alerts.models import Alert, Incident
from alerts.incidents.causes.regroup import regroup
from alerts.incidents.listing import heads
from alerts.routing.incidents.actions import acknowledge
from alerts.web.pages.access import public
from channels.configure import stored_settings
from channels.models import Channel
from channels.providers.slack_bot.callback import is_signed, read_press
from channels.providers.slack_bot.settings import SlackBotSettings
from deliveries.models import Envelope
from deliveries.threads import alerts_under

MAX_BYTES = 1_000_000  # a press quotes its message, which is some 10 KB


@public
@csrf_exempt
@require_POST
def slack_action(request: HttpRequest) -> HttpResponse:
    body = request.read(MAX_BYTES)
    press = read_press(body)
    envelope = press and Envelope.objects.filter(uid=press.message_id).first()
    channel = envelope and Channel.objects.filter(pk=envelope.channel_id, active=True).first()
    settings = stored_settings(channel) if channel else None
    secret = settings.signing_secret if isinstance(settings, SlackBotSettings) else ""
    # One answer for every refusal, so that it tells nobody which messages exist.
    if not (press and envelope and is_signed(body, request.headers, secret, timezone.now())):
        return HttpResponse("The signature is wrong or too old.", status=403, content_type="text/plain")
    regroup()
    told = Incident.objects.filter(
        id__in=Alert.objects.filter(id__among=alerts_under(envelope)).values("incident")
    )
    # Not a cause's followers as well, or a squad that hears only of those would no longer be told.
    acknowledge(list(heads(told).values_list("id", flat=True)), press.by)
    return HttpResponse()
