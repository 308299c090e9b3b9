"""Stored alerts find their incidents. No notice is written or changed, so nothing is sent.

An incident takes the id of its first alert. Pagers' keys are those of alerts, and so stay as they are.
"""

from datetime import UTC, datetime
from typing import Any

from django.core.management.color import no_style
from django.db import migrations
from django.db.models import Exists, OuterRef

# On purpose not a copy: the next failure is a repeat only if the running release signs both alike.
from alerts.incidents.alerts.signatures import signature_of
from deliveries.db.pages import pages

_PAGE = 5_000
_NEVER = datetime.max.replace(tzinfo=UTC)
_INFORMATIONAL = ["run_status", "test_status", "suite_status", "contract_status", "metrics_updated"]

# Acknowledging drift now resolves it. Drift that a pager has stays, so that resolving it closes the key.
_END_ACKNOWLEDGED_DRIFT = """
UPDATE inbox_alert SET state = 'resolved', resolved_at = acknowledged_at
WHERE kind = 'schema_drift' AND state = 'acknowledged' AND NOT EXISTS (
    SELECT 1 FROM deliveries_notice n JOIN channels_channel c ON c.id = n.channel_id
    WHERE n.alert_id = inbox_alert.id AND c.type = 'pagerduty'
)
"""

_INCIDENTS = """
INSERT INTO inbox_incident (
    id, asset_id, problem, kind, title, summary, signature, severity, worst, state, opening, alert_count,
    opened_at, last_alert_at, flapping, recovered_at, resolved_at, resolved_by, acknowledged_by,
    failed_again, note, detached
)
SELECT i.id, a.asset_id, a.problem, a.kind, a.title, a.summary, a.signature, i.worst, i.worst,
    CASE WHEN i.resolved_at IS NULL THEN 'open' ELSE 'resolved' END, 0, i.alert_count,
    i.opened_at, i.last_alert_at, FALSE, i.resolved_at, i.resolved_at,
    CASE WHEN a.kind = 'schema_drift' AND i.resolved_at IS NOT NULL THEN a.acknowledged_by ELSE '' END, '',
    FALSE, '', FALSE
FROM (
    SELECT incident_id AS id, COUNT(*) AS alert_count, MAX(id) AS latest,
        MIN(occurred_at) AS opened_at, MAX(occurred_at) AS last_alert_at,
        CASE WHEN COUNT(resolved_at) = COUNT(*) THEN MAX(resolved_at) END AS resolved_at,
        CASE MAX(CASE severity WHEN 'critical' THEN 2 WHEN 'warning' THEN 1 ELSE 0 END)
            WHEN 2 THEN 'critical' WHEN 1 THEN 'warning' ELSE 'info' END AS worst
    FROM inbox_alert WHERE incident_id IS NOT NULL GROUP BY incident_id
) i JOIN inbox_alert a ON a.id = i.latest
"""

# An acknowledgement had no duration. It stands if it was of the latest error, and nothing has failed since.
_ACKNOWLEDGEMENTS = """
UPDATE inbox_incident SET acknowledged_at = seen.acknowledged_at, acknowledged_by = seen.acknowledged_by,
    state = CASE WHEN resolved_at IS NULL THEN 'acknowledged' ELSE state END
FROM (
    SELECT a.incident_id, a.acknowledged_at, a.acknowledged_by,
        ROW_NUMBER() OVER (PARTITION BY a.incident_id ORDER BY a.acknowledged_at, a.id) AS place
    FROM inbox_alert a JOIN inbox_alert latest
        ON latest.id = (SELECT MAX(id) FROM inbox_alert WHERE incident_id = a.incident_id)
    WHERE a.acknowledged_at IS NOT NULL AND a.signature = latest.signature
        AND a.acknowledged_at >= latest.raised_at
) seen WHERE seen.incident_id = inbox_incident.id AND seen.place = 1
"""

_NOTES = """
UPDATE inbox_incident SET note = noted.note
FROM (
    SELECT incident_id, note,
        ROW_NUMBER() OVER (PARTITION BY incident_id ORDER BY acknowledged_at DESC, id DESC) AS place
    FROM inbox_alert WHERE note <> ''
) noted WHERE noted.incident_id = inbox_incident.id AND noted.place = 1
"""

_TIMELINE_OF_PEOPLE = """
INSERT INTO inbox_activity (incident_id, at, action, "by", detail, note)
SELECT incident_id, acknowledged_at, 'acknowledged', acknowledged_by, 'Until its next failure', note
FROM inbox_alert WHERE incident_id IS NOT NULL AND acknowledged_at IS NOT NULL
GROUP BY acknowledged_at, incident_id, acknowledged_by, note ORDER BY acknowledged_at
"""

_TIMELINE_OF_ENDINGS = """
INSERT INTO inbox_activity (incident_id, at, action, "by", detail, note)
SELECT id, resolved_at, 'resolved', resolved_by,
    CASE WHEN resolved_by = '' THEN 'It recovered' ELSE 'Acknowledging drift resolves it' END, ''
FROM inbox_incident WHERE resolved_at IS NOT NULL
"""

# Each destination knows the latest alert that it has had, may have had or is about to get.
_TELLINGS = """
INSERT INTO inbox_telling (
    incident_id, channel_id, address, alert_id, notice_id, opening, news_at, heard_at, spared
)
SELECT incident_id, channel_id, address, alert_id, id, 0, at, at, FALSE
FROM (
    SELECT a.incident_id, n.channel_id, n.address, n.alert_id, n.id, e.created_at AS at,
        ROW_NUMBER() OVER (
            PARTITION BY a.incident_id, n.channel_id, n.address ORDER BY n.alert_id DESC, n.id DESC
        ) AS place
    FROM inbox_alert a
    JOIN deliveries_notice n ON n.alert_id = a.id
    JOIN deliveries_envelope e ON e.id = n.envelope_id
    WHERE n.topic = 'raised' AND (n.state IN ('sent', 'batched') OR e.in_doubt) AND a.incident_id IN (
        SELECT id FROM inbox_incident WHERE resolved_at IS NULL
        UNION SELECT owed.incident_id FROM deliveries_notice due JOIN inbox_alert owed ON owed.id = due.alert_id
        WHERE due.due_at IS NOT NULL
    )
) told WHERE place = 1
"""

_CAUSES_OF_LATEST_ALERTS = """
INSERT INTO causes_follower (incident_id, cause_id)
SELECT a.incident_id, cause.incident_id FROM causes_link link
JOIN inbox_alert a ON a.id = link.alert_id
JOIN inbox_alert cause ON cause.id = link.cause_id
WHERE cause.incident_id <> a.incident_id
    AND a.id = (SELECT MAX(id) FROM inbox_alert WHERE incident_id = a.incident_id)
"""


def _place_alerts(model: Any, cursor: Any) -> None:
    """Alerts of one asset and problem that were unresolved together are one incident."""
    latest: dict[tuple[int, str], tuple[int, datetime]] = {}  # each problem's incident, and when it ended
    names = ("asset", "problem", "kind", "key", "title", "summary", "raised_at", "resolved_at")
    for page in pages(model.objects.exclude(kind__in=_INFORMATIONAL), *names, size=_PAGE):
        values: list[int | str] = []
        for alert in page:
            problem, ended_at = (alert.asset, alert.problem), alert.resolved_at or _NEVER
            incident_id, until = latest.get(problem, (alert.pk, ended_at))
            if until <= alert.raised_at and until != ended_at:  # those that are found late end together
                incident_id, until = alert.pk, ended_at
            latest[problem] = incident_id, max(until, ended_at)
            values += alert.pk, incident_id, signature_of(alert.kind, alert.key, alert.title, alert.summary)
        cursor.execute(
            "UPDATE inbox_alert SET incident_id = placed.column2, signature = placed.column3 "
            f"FROM (VALUES {', '.join(['(%s, %s, %s)'] * len(page))}) placed "
            "WHERE inbox_alert.id = placed.column1 AND inbox_alert.id BETWEEN %s AND %s",
            [*values, page[0].pk, page[-1].pk],
        )


def _link_followers(model: Any, cursor: Any) -> None:
    """No cause is itself a follower, and of two that follow each other one is the cause."""
    cursor.execute(_CAUSES_OF_LATEST_ALERTS)
    # Only the few in a chain or a ring need to be read.
    leads_on = Exists(model.objects.filter(incident=OuterRef("cause")))
    tangled = model.objects.filter(leads_on | Exists(model.objects.filter(cause=OuterRef("incident"))))
    found = sorted(tangled.values_list("incident", "cause"))
    model.objects.filter(incident__in=tangled.values("incident")).delete()
    causes: dict[int, int] = {}

    def root_of(pk: int) -> int:
        while pk in causes:
            pk = causes[pk]
        return pk

    for pk, cause in found:
        if (root := root_of(cause)) != pk:
            causes[pk] = root
    model.objects.bulk_create((model(incident_id=pk, cause_id=root_of(pk)) for pk in causes), _PAGE)


def gather(apps: Any, schema_editor: Any) -> None:
    alert, connection = apps.get_model("inbox.Alert"), schema_editor.connection
    if not alert.objects.exists():
        return
    with connection.cursor() as cursor:
        apps.get_model("overview.Tally").objects.all().delete()  # its figures are of alerts
        cursor.execute(_END_ACKNOWLEDGED_DRIFT)
        _place_alerts(alert, cursor)
        if connection.vendor == "postgresql":  # its planner knows nothing of the new columns yet
            cursor.execute("ANALYZE inbox_alert, deliveries_notice, deliveries_envelope")
        for sql in (
            _INCIDENTS,
            _ACKNOWLEDGEMENTS,
            _NOTES,
            _TIMELINE_OF_PEOPLE,
            _TIMELINE_OF_ENDINGS,
            _TELLINGS,
        ):
            cursor.execute(sql)
        _link_followers(apps.get_model("causes.Follower"), cursor)
        for sql in connection.ops.sequence_reset_sql(no_style(), [apps.get_model("inbox.Incident")]):
            cursor.execute(sql)


def scatter(apps: Any, schema_editor: Any) -> None:
    schema_editor.execute("UPDATE inbox_alert SET incident_id = NULL")
    for table in ("causes_follower", "inbox_telling", "inbox_activity", "inbox_incident"):
        schema_editor.execute(f"DELETE FROM {table}")


class Migration(migrations.Migration):
    dependencies = [("inbox", "0007_incidents"), ("causes", "0002_incidents"), ("overview", "0001_initial")]
    operations = [migrations.RunPython(gather, scatter)]
