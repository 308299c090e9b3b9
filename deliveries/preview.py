"""A message as each type of channel would get it. Nothing is sent or stored."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from django.utils import timezone

from channels.message import Item, Message, RuleInfo
from channels.provider import Preview
from channels.registry import providers
from deliveries.briefing import brief
from deliveries.models import Installation
from deliveries.source import alert_source
from templates_app.rendering import worded
from templates_app.samples import message_about, sample_item


class Previews(NamedTuple):
    subject: str
    remark: str  # why the default wording is shown
    by_type: list[Preview]


def preview(alert_ids: Collection[int], rule: RuleInfo, reader_zone: str) -> Previews:
    """Of a made-up alert if none of these exists."""
    source = alert_source()
    items = sorted(source.describe(alert_ids).values(), key=lambda item: item.id)
    backgrounds = source.backgrounds(items)
    items = [replace(item, background=backgrounds.get(item.id)) for item in items] or [
        sample_item(timezone.now())
    ]
    installation_id = str(Installation.current().uid)

    def message(about: list[Item], zone: str) -> Message:
        rules = dict.fromkeys((item.id for item in about), rule)
        made = replace(
            message_about(about),
            timezone=zone,
            installation_id=installation_id,
            rules=rules,
            rule_names=dict.fromkeys(rules, (rule.name,)),
            wording=rule.wording,
        )
        brief([(made, about)])
        return made

    # Only a mail has one reader, and so a time zone.
    mail, remark = worded(message(items, reader_zone), html=True)
    shared, alone = (worded(message(about, "UTC"), html=False)[0] for about in (items, items[:1]))
    in_order = sorted(
        providers().values(), key=lambda provider: (not provider.shows_html, provider.key != "slack")
    )
    found = [
        each
        for provider in in_order
        for each in provider.previews(
            mail if provider.shows_html else alone if provider.always_pages else shared
        )
    ]
    return Previews(mail.subject, remark, found)
