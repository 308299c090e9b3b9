"""Reading everything that messages need, in a fixed number of queries. Templates are rendered later."""

from collections.abc import Mapping, Sequence

from django.conf import settings
from django.contrib.auth import get_user_model

from channels.configure import stored_settings
from channels.folding import with_runs_for_tables
from channels.message import Item, Message, RuleInfo, Topic, Wording
from deliveries import notices
from deliveries.attempt import Attempt, attempts_at
from deliveries.briefing import brief, illustrate
from deliveries.mentions import mention
from deliveries.models import Envelope, Installation, Notice
from deliveries.remarks import Remarks, heading
from deliveries.source import alert_source
from deliveries.threads import outdated_by
from templates_app.wording import default_subject


def compose(attempts: Sequence[Attempt]) -> list[Message]:
    """Each attempt's message, from its alerts as they stand now."""
    messages = _messages(attempts)
    threaded = [
        (attempt, message)
        for attempt, message in zip(attempts, messages, strict=True)
        if attempt.envelope.thread_id
    ]
    if threaded:
        _link_to_threads(threaded)
    return messages


def _messages(attempts: Sequence[Attempt]) -> list[Message]:
    source = alert_source()
    items = source.describe({notice.alert_id for attempt in attempts for notice in attempt.notices})
    # A storm of plain messages reads neither rules nor backgrounds.
    detailed = [attempt for attempt in attempts if _is_detailed(attempt)]
    rules = _look_closer(detailed, items) if detailed else {}
    hooked = [a for a in attempts if not _is_for_people(a)]
    rule_names = source.rule_names({n.alert_id for a in hooked for n in a.notices}) if hooked else {}
    zones = time_zones({attempt.envelope.address for attempt in attempts})
    installation_id = str(Installation.current().uid)
    remarks = Remarks(items)
    messages, for_people = [], []
    for attempt in attempts:
        envelope = attempt.envelope
        zone = zones.get(envelope.address, "UTC")
        own = every = remarks.items_of(attempt, zone)
        attempt.recovered = {item.id for item in own if item.standing == Topic.RESOLVED}
        if any(item.cause or (item.run_key and not item.run) for item in own):
            own = with_runs_for_tables(own, keep_tables=not _is_for_people(attempt))
        total = envelope.total if envelope.parts > 1 else len(own)
        occasion = heading(attempt, own)
        attempt.subject = occasion + default_subject(envelope.topic, own, total)
        own_rules = (
            {n.alert_id: rules[n.rule_id] for n in attempt.notices if n.rule_id in rules} if rules else {}
        )
        messages.append(
            Message(
                id=envelope.uid,
                topic=envelope.topic,
                subject=attempt.subject,
                occasion=occasion,
                items=own,
                url=source.message_url(envelope.uid),
                created_at=envelope.created_at,
                total=total,
                part=envelope.part,
                parts=envelope.parts,
                address=envelope.address,
                timezone=zone,
                installation_id=installation_id,
                installation_name=settings.INSTALLATION_NAME,
                plain=envelope.plain,
                timeouts={(notice.connect_timeout, notice.read_timeout) for notice in attempt.notices},
                rules=own_rules,
                rule_names=rule_names.get(envelope.channel_id, {}),
                wording=_wording(envelope.template, list(own_rules.values())),
                opening=max((notice.opening for notice in attempt.notices), default=0),
                reference=envelope.reference,
                is_news=not envelope.behind,
            )
        )
        if _is_for_people(attempt) and envelope.topic == Topic.RAISED:
            for_people.append((attempt, messages[-1], every))
    brief([(message, every) for _, message, every in for_people])
    illustrate([message for one, message, _ in for_people if one.channel and one.channel.provider.shows_html])
    mention(for_people)
    return messages


def _is_for_people(attempt: Attempt) -> bool:
    """A revision has no channel."""
    return not (attempt.channel and attempt.channel.provider.takes_every_alert)


def _is_detailed(attempt: Attempt) -> bool:
    if attempt.envelope.template:
        return True
    if (channel := attempt.channel) is None or (stored := stored_settings(channel)) is None:
        return False  # sending will say so in the log; the other channels must not wait
    return channel.provider.needs_background(stored)


def _look_closer(attempts: Sequence[Attempt], items: Mapping[int, Item]) -> dict[int, RuleInfo]:
    """Give these attempts' alerts their backgrounds, and return their rules."""
    source = alert_source()
    rows = [notice for attempt in attempts for notice in attempt.notices]
    wanted = [items[pk] for pk in {notice.alert_id for notice in rows} & items.keys()]
    for pk, background in source.backgrounds(wanted).items():
        items[pk].background = background
    return source.rules({notice.rule_id for notice in rows if notice.rule_id})


def _wording(key: str, rules: Sequence[RuleInfo]) -> Wording | None:
    """If the template has been edited since the alerts were routed, the message takes the new one."""
    if not (key and rules):
        return None
    return next((rule for rule in rules if rule.template_key == key), rules[0]).wording


def _link_to_threads(threaded: Sequence[tuple[Attempt, Message]]) -> None:
    outdated = outdated_by({attempt.envelope.pk: attempt.notices for attempt, _ in threaded})
    stale = {pk for ids in outdated.values() for pk in ids}
    firsts = {attempt.envelope.thread_id or 0 for attempt, _ in threaded}
    envelopes = {e.pk: e for e in Envelope.objects.filter(id__among=stale | firsts)}
    revised = as_they_now_read([envelopes[pk] for pk in stale])
    for attempt, message in threaded:
        first = envelopes.get(attempt.envelope.thread_id or 0)
        message.reply_to = first.reference if first else ""
        message.revisions = [revised[pk] for pk in outdated.get(attempt.envelope.pk, ()) if pk in revised]


def as_they_now_read(sent: Sequence[Envelope]) -> dict[int, Message]:
    """By envelope, for those that still have an alert."""
    if not sent:
        return {}
    ids = [envelope.pk for envelope in sent]
    contents = notices.read(Notice.objects.filter(envelope__among=ids, state=Notice.State.SENT))
    messages = _messages(attempts_at(sent, contents, {}))
    return {pk: message for pk, message in zip(ids, messages, strict=True) if message.items}


def time_zones(addresses: set[str]) -> dict[str, str]:
    if not any(addresses):
        return {}
    return dict(get_user_model().objects.filter(email__among=addresses).values_list("email", "timezone"))
