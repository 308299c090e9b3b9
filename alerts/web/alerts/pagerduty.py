"""PagerDuty calls this when one of its incidents changes. Its signature stands in for a sign-in."""

import logging
from collections.abc import Collection, Mapping

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from pydantic import ValidationError

from alerts.accounts.models import User
from alerts.routing.incidents import pagers
from alerts.web.pages.access import public
from channels.configure import stored_settings
from channels.message import Page
from channels.models import Channel
from channels.providers.pagerduty import provider, rest
from channels.providers.pagerduty.callback import Change, is_signed, read_change
from channels.providers.pagerduty.settings import PagerDutySettings
from deliveries.models import Installation

logger = logging.getLogger(__name__)

MAX_BYTES = 256 * 1024  # PagerDuty drops what is larger


@public
@csrf_exempt
@require_POST
def pagerduty_event(request: HttpRequest) -> HttpResponse:
    body, channels = request.read(MAX_BYTES), _channels()
    signed = {pk: one for pk, one in channels.items() if is_signed(body, request.headers, one.signing_secret)}
    if not signed:
        return _reply(403, "The signature matches no active channel's webhook secret.")
    try:
        change = read_change(body)
    except ValidationError:
        return _reply(400, "This is not the event of a v3 webhook.")
    # What changes nothing is accepted too, since PagerDuty disables a webhook that is refused.
    if not change:
        return HttpResponse()
    reader = next((one for one in signed.values() if one.api_key), None)
    keys, reply = {change.incident_key}, HttpResponse()
    if reader:
        try:
            keys |= rest.alert_keys(reader, change.incident_id)
        except rest.RestError as error:
            logger.warning("PagerDuty did not list the alerts of incident %r: %s", change.incident_id, error)
            if not change.incident_key:  # so that it is sent again
                reply = _reply(503, f"PagerDuty did not list the incident's alerts: {error}")
    elif not change.incident_key:
        logger.warning(
            "PagerDuty's incident %r names no key. Give its channel an API key", change.incident_id
        )
    installation_id = str(Installation.current().uid)
    pages = {page for key in keys if (page := Page.of_key(key, installation_id))}
    if told := pagers.open_pages(signed, pages):
        source = _of_one_service({one.channel_id for one in told}, channels)
        by = _person(change, reader)
        given = pagers.Answer(change.topic, change.at, by, bool(change.user_id), from_all=bool(source))
        pagers.answer(source or signed, pages, given)
    return reply


def _channels() -> dict[int, PagerDutySettings]:
    found = {one.pk: stored_settings(one) for one in Channel.objects.filter(type=provider.key, active=True)}
    return {pk: settings for pk, settings in found.items() if isinstance(settings, PagerDutySettings)}


def _of_one_service(paged: Collection[int], channels: Mapping[int, PagerDutySettings]) -> list[int]:
    """Every channel with their key. None if one webhook covers several services that were all paged."""
    keys = {channels[pk].routing_key for pk in paged}
    return [pk for pk, settings in channels.items() if {settings.routing_key} == keys]


def _person(change: Change, reader: PagerDutySettings | None) -> str:
    email = rest.email_of(reader, change.user_id) if reader and change.user_id else ""
    return email if email and User.objects.filter(email=email, is_active=True).exists() else change.by


def _reply(status: int, words: str) -> HttpResponse:
    return HttpResponse(words, status=status, content_type="text/plain")
