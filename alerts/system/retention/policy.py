"""The retention of every model. A test fails for one that is in neither `EXPIRING` nor `OTHERWISE`."""

from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import chain
from typing import NamedTuple

from auditlog.models import LogEntry as LibraryAuditEntry
from django.conf import settings
from django.contrib.admin.models import LogEntry as AdminHistory
from django.contrib.sessions.models import Session
from django.db.models import Exists, Model, OuterRef, Q, QuerySet, Subquery

from alerts.accounts.models import AuditEntry
from alerts.detection.check.models import Check
from alerts.detection.tables.models import Monitor
from alerts.facts.backlog.models import Backlog
from alerts.facts.catalog.models import Asset
from alerts.facts.events.models import Event
from alerts.facts.forgotten.repeats import remember_events, remember_runs
from alerts.facts.services.models import Condition
from alerts.facts.workflows.models import UNDER_WAY, Build, Run, WorkflowStatus
from alerts.incidents.alerts.models import Activity, Alert, CheckedRange, Incident, Mute, Telling
from alerts.incidents.causes.models import Link
from alerts.insight.explain.models import Version
from alerts.routing.rotations.models import Override, RotationVersion
from alerts.system.models import Pulse
from alerts.system.retention.message_counts import remember_attempts
from deliveries.models import Envelope, LogEntry, LogLink, Notice


class Expiry(NamedTuple):
    age: Callable[[], timedelta | None]  # None keeps for ever
    older_than: Callable[[datetime], QuerySet]
    before_deleting: Callable[[QuerySet], None] = lambda rows: None
    written_at: str = ""  # a time that rises with the id, where an index on it would slow every message


def _history() -> timedelta | None:
    return settings.KEEP_HISTORY


def _audit() -> timedelta | None:
    return settings.KEEP_AUDIT


def _is_latest(run: str) -> Exists:
    return Exists(WorkflowStatus.objects.filter(asset=OuterRef("asset"), run=OuterRef(run)))


def _ended_since(cutoff: datetime, path: str = "") -> Q:
    return Q((f"{path}resolved_at", None)) | Q((f"{path}resolved_at__gte", cutoff))


def _is_settled(cutoff: datetime, **incidents: OuterRef) -> Q:
    """None of them is unresolved, ended or was worked on since. Their pager keys and notes depend on this.

    Here and below no EXISTS stands under an OR, where PostgreSQL would answer it from the whole table.
    """
    of_those = {f"incident__{name}": value for name, value in incidents.items()}
    return Q(
        ~Exists(Incident.objects.filter(_ended_since(cutoff), **incidents)),
        ~Exists(Activity.objects.filter(at__gte=cutoff, **of_those)),
    )


def _alerts(cutoff: datetime) -> QuerySet[Alert]:
    undelivered = Notice.objects.filter(alert_id=OuterRef("pk"), state__in=Notice.UNFINISHED)
    followers = Link.objects.filter(_ended_since(cutoff, "alert__"))
    return Alert.objects.filter(
        ~Exists(undelivered),
        _is_settled(cutoff, pk=OuterRef("incident")),
        # While its run stays, the alert's key is what stops a further report from raising it again.
        ~Exists(Alert.objects.filter(_ended_since(cutoff), run=OuterRef("run"))),
        _is_settled(cutoff, alerts__run=OuterRef("run")),
        ~_is_latest("run"),
        *(~Exists(followers.filter(**{end: OuterRef("pk")})) for end in ("cause", "via")),
        resolved_at__lt=cutoff,
        occurred_at__lt=cutoff,  # which has an index
    )


def _incidents(cutoff: datetime) -> QuerySet[Incident]:
    emptied = ~Exists(Alert.objects.filter(incident=OuterRef("pk")))
    return Incident.objects.filter(emptied, _is_settled(cutoff, pk=OuterRef("pk")), resolved_at__lt=cutoff)


def _unlink(alerts: QuerySet[Alert]) -> None:
    Link.objects.filter(via__in=alerts).delete()
    Telling.objects.filter(incident__in=alerts.values("incident"), alert__in=alerts).delete()


def _checked_ranges(cutoff: datetime) -> QuerySet[CheckedRange]:
    filled = Exists(Alert.objects.filter(id__gte=OuterRef("first"), id__lte=OuterRef("last")))
    return CheckedRange.objects.filter(~filled).exclude(at__gte=cutoff)


def _runs(cutoff: datetime) -> QuerySet[Run]:
    alerted = Exists(Alert.objects.filter(run=OuterRef("pk")))
    old = Run.objects.filter(~alerted, ~_is_latest("pk"), at__lt=cutoff, reported_at__lt=cutoff)
    # A late status need not make its run any newer.
    unjudged = chain.from_iterable(Backlog.objects.filter(kind="run").values_list("ids", flat=True))
    return old.exclude(status__in=UNDER_WAY).exclude(id__among=set(unjudged))


def _builds(cutoff: datetime) -> QuerySet[Build]:
    """One stays while a run that waits for other tables too needs to know that this was built."""
    waiting = Alert.objects.unresolved().filter(run__steps__asset=OuterRef("asset"))
    return Build.objects.filter(~Exists(waiting), tried_at__lt=cutoff)


def _events(cutoff: datetime) -> QuerySet[Event]:
    newer = Event.objects.filter(asset=OuterRef("asset"), type=OuterRef("type"), at__gt=OuterRef("at"))
    alerted = Alert.objects.filter(asset=OuterRef("asset"), occurred_at=OuterRef("at"))
    return Event.objects.filter(Exists(newer), ~Exists(alerted), at__lt=cutoff, reported_at__lt=cutoff)


def _conditions(cutoff: datetime) -> QuerySet[Condition]:
    return Condition.objects.filter(ended_at__isnull=False, changed_at__lt=cutoff)


def _notices(cutoff: datetime) -> QuerySet[Notice]:
    alert = Exists(Alert.objects.filter(pk=OuterRef("alert_id")))
    return Notice.objects.filter(~alert, created_at__lt=cutoff).exclude(state__in=Notice.UNFINISHED)


def _envelopes(cutoff: datetime) -> QuerySet[Envelope]:
    filled = Exists(Notice.objects.filter(envelope=OuterRef("pk")))
    answered = Envelope.objects.filter(due_at__isnull=False, thread_id__isnull=False).values("thread_id")
    return Envelope.objects.filter(~filled, due_at=None, created_at__lt=cutoff).exclude(pk__in=answered)


def _log(cutoff: datetime) -> QuerySet[LogEntry]:
    alert = Exists(Alert.objects.filter(pk=OuterRef("alert_id")))
    return LogEntry.objects.filter(
        ~Exists(LogLink.objects.filter(alert, entry=OuterRef("pk"))), at__lt=cutoff
    )


def _checks(cutoff: datetime) -> QuerySet[Check]:
    return Check.objects.filter(Exists(Check.objects.filter(at__gt=OuterRef("at"))), at__lt=cutoff)


def _ended_mutes(cutoff: datetime) -> QuerySet[Mute]:
    """One that skipped runs stays, since a rare schedule may not have had a run since."""
    return Mute.objects.filter(end__lt=cutoff, from_file=False, skip_runs=False)


def _past_overrides(cutoff: datetime) -> QuerySet[Override]:
    """One that the configuration file lists would come back with the next `apply`."""
    return Override.objects.filter(end__lt=cutoff).exclude(made_by="")


def _versions(cutoff: datetime) -> QuerySet[Version]:
    """Those that Explain can no longer be asked about."""
    siblings = Version.objects.filter(of=OuterRef("of"), object_id=OuterRef("object_id"))
    until = Subquery(siblings.filter(id__gt=OuterRef("id")).order_by("id").values("since")[:1])
    versions = Version.objects.filter(since__lt=cutoff).alias(until=until)

    def meanwhile(field: str) -> Q:
        return Q(**{f"{field}__gte": OuterRef("since"), f"{field}__lte": OuterRef("until")})

    # No fact's time is later than its report, and only the time has an index.
    reported = meanwhile("reported_at") & Q(at__lte=OuterRef("until"))
    replaced_rule = Q(
        ~Exists(Alert.objects.filter(meanwhile("raised_at"), occurred_at__lt=cutoff)),
        ~Exists(CheckedRange.objects.filter(meanwhile("at"))),
        ~Exists(Run.objects.filter(reported)),
        ~Exists(Event.objects.filter(reported)),
        of=Version.Of.RULE,
        until__lt=cutoff,
    )
    deleted_rule = Q(~Exists(siblings.exclude(id=OuterRef("id"))), of=Version.Of.RULE, value={})
    earlier_alerts = Alert.objects.filter(asset=OuterRef("object_id"), raised_at__lte=OuterRef("until"))
    replaced_choice = Q(~Exists(earlier_alerts), of=Version.Of.CHOICE, until__lt=cutoff)
    deleted_workflow = Q(~Exists(Asset.objects.filter(pk=OuterRef("object_id"))), of=Version.Of.CHOICE)
    return versions.filter(replaced_rule | deleted_rule | replaced_choice | deleted_workflow)


def _by(model: type[Model], field: str) -> Callable[[datetime], QuerySet]:
    return lambda cutoff: model._default_manager.filter(**{f"{field}__lt": cutoff})


# In order: what an alert refers to is kept until the alert has gone.
EXPIRING: dict[type[Model], Expiry] = {
    Alert: Expiry(_history, _alerts, _unlink),
    Incident: Expiry(_history, _incidents),
    CheckedRange: Expiry(_history, _checked_ranges),
    Run: Expiry(_history, _runs, remember_runs),
    Build: Expiry(_history, _builds),
    Event: Expiry(_history, _events, remember_events),
    Monitor: Expiry(lambda: _history() and timedelta(days=400), _by(Monitor, "heard_at")),
    Condition: Expiry(_history, _conditions),
    Notice: Expiry(_history, _notices, written_at="created_at"),
    Envelope: Expiry(_history, _envelopes, written_at="created_at"),
    LogEntry: Expiry(_history, _log, remember_attempts),
    Check: Expiry(_history, _checks),
    Mute: Expiry(_history, _ended_mutes),
    Override: Expiry(_history, _past_overrides),
    RotationVersion: Expiry(_history, _by(RotationVersion, "until")),
    Version: Expiry(_history, _versions),
    AuditEntry: Expiry(_audit, _by(AuditEntry, "timestamp")),
    LibraryAuditEntry: Expiry(_audit, _by(LibraryAuditEntry, "timestamp")),
    AdminHistory: Expiry(_audit, _by(AdminHistory, "action_time")),
    Session: Expiry(timedelta, _by(Session, "expire_date")),
    Pulse: Expiry(lambda: timedelta(days=1), _by(Pulse, "at")),
}

# By model, or by app for a library's.
OTHERWISE: dict[str, list[str]] = {
    "Configuration, kept until someone deletes it": [
        "accounts.FormerAddress",
        "accounts.Token",
        "accounts.User",
        "catalog.Asset",
        "channels.Channel",
        "contacts.ContactMethod",
        "deliveries.QuietHours",
        "escalation.Handling",
        "escalation.Policy",
        "expectations.Expectation",
        "following.Follow",
        "reports.WeeklyReport",
        "rotations.Rotation",
        "rules.Rule",
        "rules.Team",
        "smart.SmartSettings",
        "sources.Source",
        "subscriptions.WorkflowPattern",
        "tables.TableLimits",
        "templates_app.SavedTemplate",
        "workflows.Subscription",
        "auth",
        "contenttypes",
        "django_celery_beat",
    ],
    "Deleted with the row that it belongs to": [
        "catalog.Claim",
        "causes.Follower",
        "causes.Link",
        "deliveries.ChannelHealth",
        "deliveries.LogLink",
        "escalation.Escalation",
        "events.Schema",
        "handovers.Feed",
        "handovers.ShiftNotice",
        "handovers.Sighting",
        "inbox.Activity",
        "inbox.Telling",
        "reports.Copy",
        "retention.ForgottenRun",
        "rules.Match",
        "rules.StormSummary",
        "smart.Entity",
        "smart.Pattern",
        "sources.PollState",
        "system.Turn",
        "tables.Reading",
        "workflows.Step",
        "workflows.WorkflowStatus",
    ],
    "A fixed number of rows": [
        "deliveries.Installation",
        "escalation.Bookmark",
        "overview.Tally",
        "pages.Milestone",
        "retention.ForgottenMessages",
        "system.KeyCheck",
        "system.OutsideHeartbeat",
        "uptime.Uptime",
    ],
    "Deleted by its own app": [
        "causes.Change",
        "intake.Backlog",
        "openlineage.LineageRun",
        "smart.Batch",
        "axes",
    ],
    "Kept for ever, so that a repeat never alerts": ["retention.ForgottenEvent"],
}
