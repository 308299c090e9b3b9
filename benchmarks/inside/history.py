"""What Tocsin would have stored over months, written by the database itself. Fits an older schema too."""

from collections.abc import Collection
from datetime import datetime, timedelta
from random import Random
from typing import Any

from django.apps.registry import Apps
from django.core.management.color import no_style
from django.db import connection
from django.db.models import Case, F, Max, Min, QuerySet, TextField, Value, When, Window
from django.db.models.functions import MD5, Cast, Concat, RowNumber

from alerts.incidents.alerts.models import Activity, Kind, State
from alerts.incidents.alerts.signatures import signature_of
from alerts.incidents.life import Turn
from deliveries.codes import ReasonCode

ADDRESS = "ana@example.com"
ERROR = "KeyError: 'id'"
RUN_TAKES = timedelta(minutes=3)
_MESSAGE = f"""A workflow failed.

{ERROR}

Owner: Finance
Started: 3 minutes before it failed
Open the incident: https://tocsin.example.com/incidents/1/
Why you were told: you are a recipient of this workflow's alerts.
"""


class History:
    def __init__(self, apps: Apps, channel: Any) -> None:
        self.apps, self.channel = apps, channel

    def add_hours(self, workflows: Collection[int], now: datetime, ago: range, chance: Random) -> None:
        """Hourly runs, with all that their failures left. The first workflow's first run is one of those."""
        for hours in ago:
            at, failed = now - timedelta(hours=hours), one_in_ten(workflows, chance)
            if hours == ago[0]:
                failed.add(min(workflows))
            self.add_runs(at, failed, "failed")
            self.add_runs(at, set(workflows) - failed, "successful")
        self._add_alerts()

    def add_runs(self, at: datetime, workflows: Collection[int], status: str) -> None:
        if not workflows:
            return
        self._insert(
            "workflows.Run",
            self._rows("catalog.Asset").filter(id__among=workflows),
            asset=F("id"),
            run_id=f"scheduled__{at:%Y-%m-%dT%H}",
            status=status,
            statuses_seen=0,
            error=ERROR if status == "failed" else "",
            started_at=at - RUN_TAKES,
            **dict.fromkeys(("at", "ended_at", "reported_at"), at),
        )

    def _add_alerts(self) -> None:
        """For each failure so far: an alert in an incident of its own, mailed, and resolved an hour later."""
        place = Window(RowNumber(), order_by="id")
        problem = {"kind": Kind.RUN_FAILED, "problem": "run", "severity": "critical", "summary": ERROR}
        problem |= {"signature": signature_of(Kind.RUN_FAILED, "", "", ERROR), "state": State.RESOLVED}
        self._insert(
            "inbox.Alert",
            self._rows("workflows.Run").filter(status="failed"),
            **dict.fromkeys(("id", "incident"), place),
            **dict.fromkeys(("occurred_at", "raised_at"), F("at")),
            resolved_at=F("at") + timedelta(hours=1),
            run=F("id"),
            key=_text("run:", F("id")),
            asset=F("asset"),
            title=_text("Workflow ", F("asset"), " failed"),
            **problem,
        )
        alerts = self._rows("inbox.Alert")
        self._insert(
            "inbox.CheckedRange",
            alerts.values("raised_at").order_by("raised_at"),
            first=Min("id"),
            last=Max("id"),
            at=F("raised_at"),
        )
        if "incident" in self.apps.all_models["inbox"]:
            self._add_incidents(problem)
        message = {"id": F("id"), "channel": self.channel.pk, "address": ADDRESS, "topic": "raised"}
        message |= {"state": "sent", "created_at": F("raised_at")}
        self._insert("deliveries.Envelope", alerts, uid=_MESSAGE_ID, total=1, attempts=1, **message)
        about = {"alert_id": F("id"), "asset_id": F("asset")}
        self._insert("deliveries.Notice", alerts, envelope=F("id"), critical=True, **about, **message)

    def add_log(self, for_each_alert: int) -> None:
        """Attempts to send each alert so far, of which one in fifty failed."""
        for number in range(for_each_alert):
            alerts = self._rows("inbox.Alert").alias(entry=(F("id") - 1) * for_each_alert + number + 1)
            self._insert(
                "deliveries.LogEntry",
                alerts.alias(of_fifty=F("entry") % 50),
                id=F("entry"),
                at=F("raised_at"),
                status=Case(When(of_fifty=1, then=Value("retrying")), default=Value("sent")),
                code=ReasonCode.DELIVERED,
                reason="250 OK",
                channel=self.channel.pk,
                channel_name=self.channel.name,
                recipient=ADDRESS,
                alert_count=1,
                message_id=_MESSAGE_ID,
                attempt=1,
                subject=F("title"),
                content=_MESSAGE,
            )
            self._insert(
                "deliveries.LogLink", alerts, entry=F("entry"), alert_id=F("id"), asset_id=F("asset")
            )

    def _add_incidents(self, problem: dict[str, Any]) -> None:
        alerts = self._rows("inbox.Alert")
        self._insert(
            "inbox.Incident",
            alerts,
            **{name: F(name) for name in ("id", "asset", "title", "resolved_at")},
            **dict.fromkeys(("opened_at", "last_alert_at"), F("occurred_at")),
            recovered_at=F("resolved_at"),
            worst="critical",
            alert_count=1,
            **problem,
        )
        ending = {"action": Activity.Action.RESOLVED, "detail": Turn.RECOVERED.value}
        self._insert("inbox.Activity", alerts, incident=F("id"), at=F("resolved_at"), **ending)

    def _rows(self, label: str) -> QuerySet[Any]:
        rows: QuerySet[Any] = self.apps.get_model(label)._base_manager.order_by("id")
        return rows

    def _insert(self, label: str, source: QuerySet[Any], **values: Any) -> None:
        """A row for each of `source`. A value is an expression over that, or the same for all."""
        model, columns = self.apps.get_model(label), {}
        for field in model._meta.concrete_fields:
            value = values.get(field.name, None if field.primary_key else field.get_default())
            if value is not None:
                is_expression = hasattr(value, "resolve_expression")
                columns[field.column] = value if is_expression else Value(value, field)
        named = {f"new_{column}": value for column, value in columns.items()}
        select, parameters = source.annotate(**named).values_list(*named).query.sql_with_params()
        names = ", ".join(map(connection.ops.quote_name, columns))
        with connection.cursor() as cursor:
            cursor.execute(f"INSERT INTO {model._meta.db_table} ({names}) {select}", parameters)
            for sql in connection.ops.sequence_reset_sql(no_style(), [model] if "id" in values else []):
                cursor.execute(sql)


def _text(*parts: Any) -> Concat:
    texts = (Value(part) if isinstance(part, str) else Cast(part, TextField()) for part in parts)
    return Concat(*texts, output_field=TextField())


_MESSAGE_ID = MD5(_text("message ", F("id")))


def one_in_ten(workflows: Collection[int], chance: Random) -> set[int]:
    return {pk for pk in sorted(workflows) if chance.random() < 0.1}


def settle() -> None:
    """As autovacuum soon would."""
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")
