"""Rows from before the codes are told apart by the sentences that were written then."""

from typing import Any

from django.db import migrations
from django.db.models import Case, Exists, OuterRef, Q, Subquery, Value, When

from deliveries.db.pages import pages

_PAGE = 10_000
OF_A_RULE = 'A destination of the rule "'
# The first that fits counts. Sentences quote users' names, so their starts are asked before their insides.
CODES = [
    ("test_message", Q(attempt__isnull=False, alert_count=0)),
    ("delivered", Q(status="sent")),
    ("expired", Q(status="failed", reason__endswith="since the alert is no longer open")),
    ("unconfirmed", Q(status="failed", reason__endswith="may have arrived, it is not sent again")),
    ("send_failed", Q(attempt__isnull=False)),
    ("muted", Q(reason__startswith='Muted by "')),
    ("digest", Q(reason__startswith="Waits for the daily digest")),
    ("quiet_hours", Q(reason__startswith='Quiet hours "')),
    ("repeat", Q(reason__startswith="The same error again")),
    ("rerouted", Q(reason__startswith="Queued ")),
    ("acknowledged", Q(reason__startswith="Acknowledged ")),
    ("resolved_while_muted", Q(reason__startswith="Resolved during the mute")),
    ("resolved", Q(reason__startswith="Resolved before")),
    ("withheld", Q(reason__startswith="Failure ") | Q(reason__startswith="It was over 24 hours old")),
    ("no_recipients", Q(reason="No alert recipients configured")),
    ("reached_nobody", Q(reason__startswith=OF_A_RULE)),
    ("reached_nobody", Q(status="skipped", reason__startswith='The escalation "')),
    ("escalation_stopped", Q(reason__startswith='The escalation "')),
    ("destination_removed", Q(reason__startswith="No longer a destination")),
    ("channel_inactive", Q(reason__startswith='The channel "') | Q(reason__startswith='Waits until "')),
    ("channel_deleted", Q(reason="The channel was deleted")),
    ("channel_failing", Q(reason__startswith="This channel is failing")),
    ("judging_broke", Q(reason__startswith="Tocsin broke while judging")),
    ("routing_broke", Q(reason__startswith="Tocsin broke while finding")),
]


def give_codes(apps: Any, schema_editor: Any) -> None:
    code = Case(*(When(fits, then=Value(code)) for code, fits in CODES), default=Value(""))
    entries = apps.get_model("deliveries", "LogEntry").objects.all()
    for page in pages(entries, size=_PAGE):
        entries.filter(code="", pk__range=(page[0].pk, page[-1].pk)).update(code=code)


def name_rules_of_messages(apps: Any, schema_editor: Any) -> None:
    notices = apps.get_model("deliveries", "Notice").objects
    of_rules = notices.filter(rule_id__isnull=False, envelope__isnull=False)
    entries = apps.get_model("deliveries", "LogEntry").objects
    entries = entries.filter(message_id__in=of_rules.values("envelope__uid"))
    contents = notices.filter(envelope__uid=OuterRef("message_id"))
    entries.update(rule_id=Subquery(contents.values("rule_id")[:1]))
    entries.filter(Exists(contents.exclude(rule_id=OuterRef("rule_id")))).update(rule_id=None)


def name_rules_of_gaps(apps: Any, schema_editor: Any) -> None:
    """A row may carry a name that its rule has since lost, so its alerts and its gap say whose it is."""
    matches = apps.get_model("rules", "Match").objects
    entries = apps.get_model("deliveries", "LogEntry").objects
    unnamed = entries.filter(status="skipped", rule_id=None, reason__startswith=OF_A_RULE)
    found = matches.exclude(gaps=[]).values_list("rule", "rule__name", "gaps").distinct()
    gaps = sorted({(rule_id, name, gap) for rule_id, name, listed in found for gap in listed})
    for renamed in (False, True):
        for rule_id, name, gap in gaps:
            alerts = matches.filter(rule=rule_id).values("alert")
            ending = f'{"" if renamed else OF_A_RULE + name}" came to nobody. {gap}'
            unnamed.filter(reason__endswith=ending, links__alert_id__in=alerts).update(rule_id=rule_id)


class Migration(migrations.Migration):
    dependencies = [
        ("deliveries", "0008_log_codes"),
        ("rules", "0003_escalation"),
    ]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (give_codes, name_rules_of_messages, name_rules_of_gaps)
    ]
