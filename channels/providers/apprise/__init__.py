"""Further services through Apprise (https://github.com/caronc/apprise), an optional extra."""

from dataclasses import replace
from datetime import timedelta

from channels import wording
from channels.chat import without_pings
from channels.digest import Digest, fit
from channels.message import Message
from channels.network.client import Reply
from channels.posting import timeouts_for
from channels.provider import Outcome, Paging, Preview, Provider, Result
from channels.providers.apprise import on_call
from channels.providers.apprise.escaping import Escape, Escaping
from channels.providers.apprise.services import UnusableError, service_at
from channels.providers.apprise.settings import AppriseSettings
from channels.providers.apprise.transport import Exchange, recording
from channels.replies import describe, parse_pause, unreachable, usual_result
from channels.wording import Tone

_TYPES = {Tone.CRITICAL: "failure", Tone.WARNING: "warning", Tone.INFO: "info", Tone.GOOD: "success"}
_MOST_ENTRIES = 30
_LONGEST = 10_000
_PLAIN = 1000
_AROUND_TITLE = 16  # what Apprise may add where it puts the title into the body


class AppriseProvider(Provider[AppriseSettings]):
    key = "apprise"
    label = "Apprise"
    description = "Pages at Opsgenie, ilert or Splunk On-Call, and plain text to Telegram, ntfy and others."
    setup_steps = (
        "Install Tocsin with its extra, tocsin[apprise], for the web server and every worker.",
        "Find your service in Apprise's documentation at appriseit.com, and build its URL as shown there.",
        "For a service that Tocsin does not allow, run an Apprise API server and enter its apprises:// URL.",
    )
    settings_class = AppriseSettings
    may_page = True
    spacing = timedelta(seconds=1)

    def paging(self, settings: AppriseSettings) -> Paging:
        return on_call.paging_of(settings.scheme)

    def previews(self, message: Message) -> list[Preview]:
        digest = _fitted(message, _LONGEST, without_pings)
        return [Preview(self.label, source=without_pings(digest.as_text()))]

    def send(self, settings: AppriseSettings, message: Message) -> Outcome:
        try:
            service = service_at(settings.url)
        except UnusableError as error:
            return Outcome(Result.DEAD, str(error))
        escaping = Escaping(service)
        limit = min(service.body_maxlen, _PLAIN if message.plain else _LONGEST)
        digest = _fitted(message, limit, escaping.body)
        body, title = escaping.body(replace(digest, first_line="").as_text()), digest.first_line
        name = str(service.service_name)
        if self.paging(settings):
            on_call.address(service, message)
            if not service.action:
                return Outcome(Result.DROPPED, f"{name} takes no acknowledgements")
            title = wording.page_title(message, service.title_maxlen)
        with recording(timeouts_for(message)) as exchanges:
            if on_call.follows_up_at_opsgenie(service, message):
                sent = on_call.follow_up_at_opsgenie(service, body)
            else:
                # The plugin itself: `Apprise.notify` would move to a thread of its own, and retry.
                sent = service.notify(
                    title=escaping.title(title),
                    body=body,
                    notify_type=_TYPES[digest.tone],
                    body_format=escaping.format,
                    body_passthrough=False,  # it is in the service's format, and needs no conversion
                    overflow="truncate",
                )
        if not sent and on_call.was_closed_there(exchanges, message):
            return Outcome(Result.SENT, f"{name} had closed it already", digest.as_text())
        return _outcome(bool(sent), exchanges, name, settings, digest.as_text())


def _fitted(message: Message, limit: int, escape: Escape) -> Digest:
    room = limit - _AROUND_TITLE

    def fits(digest: Digest) -> bool:
        return len(escape(replace(digest, subject="").as_text()).encode()) <= room

    return replace(fit(message, fits, most=_MOST_ENTRIES), subject="")  # the first line is its title


def _outcome(
    sent: bool, exchanges: list[Exchange], name: str, settings: AppriseSettings, text: str
) -> Outcome:
    if not exchanges:
        return Outcome(Result.DEAD, f"Apprise found nobody to send to at {name}. Check the URL", text)
    failures = [each for each in exchanges if not (isinstance(each, Reply) and each.ok)]
    telling = exchanges[-1] if sent or not failures else failures[0]
    # With several targets, those that were reached would hear again on a retry.
    partly = not sent and len(failures) < len(exchanges)
    if not isinstance(telling, Reply):
        return replace(unreachable(telling, text), in_doubt=telling.in_doubt or partly)
    reason = f"{name} answered {describe(telling, settings)}"
    if telling.ok:
        return Outcome(Result.SENT if sent else Result.DEAD, reason, text)
    pause = parse_pause(telling.headers.get("Retry-After"))
    return Outcome(usual_result(telling.status), reason, text, pause, in_doubt=partly)


provider = AppriseProvider()
