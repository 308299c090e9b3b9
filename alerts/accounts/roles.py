"""Who may do what. Pages, the admin and the API all ask here."""

from django.db.models import TextChoices


class Role(TextChoices):
    PING = "ping"
    REPORTER = "reporter"
    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"


# Only tokens have these, and only these can be limited to sources and names.
REPORTING_ROLES = (Role.PING, Role.REPORTER)
USER_ROLES = [choice for choice in Role.choices if choice[0] not in REPORTING_ROLES]


class Permission(TextChoices):
    VIEW_NOTIFICATIONS = "view_notifications"
    MANAGE_NOTIFICATIONS = "manage_notifications"
    MANAGE_WORKFLOW_ALERTS = "manage_workflow_alerts"
    VIEW_NOTIFICATION_LOGS = "view_notification_logs"
    ACKNOWLEDGE_ALERTS = "acknowledge_alerts"
    # These three come with a role and cannot be given one by one.
    REPORT = "report"
    READ = "read"
    ADMINISTER = "administer"


GRANTABLE = [p for p in Permission if p not in (Permission.REPORT, Permission.READ, Permission.ADMINISTER)]

_VIEWER = frozenset({Permission.READ, Permission.VIEW_NOTIFICATIONS, Permission.VIEW_NOTIFICATION_LOGS})
_OPERATOR = _VIEWER | {Permission.REPORT, Permission.MANAGE_WORKFLOW_ALERTS, Permission.ACKNOWLEDGE_ALERTS}
ROLE_PERMISSIONS: dict[str, frozenset[Permission]] = {
    Role.PING: frozenset(),  # it stands in URLs, so it opens those and nothing else
    Role.REPORTER: frozenset({Permission.REPORT}),
    Role.VIEWER: _VIEWER,
    Role.OPERATOR: _OPERATOR,
    Role.ADMIN: frozenset(Permission),
}

ADMINISTRATORS = (Permission.ADMINISTER, Permission.ADMINISTER)
# What it takes to see and to change a model in the admin. Unlisted models are for administrators.
MODEL_PERMISSIONS: dict[str, tuple[Permission, Permission]] = {
    "accounts.auditentry": ADMINISTRATORS,
    "accounts.token": ADMINISTRATORS,
    "accounts.user": ADMINISTRATORS,
    "catalog.asset": (Permission.READ, Permission.MANAGE_WORKFLOW_ALERTS),
    "channels.channel": (Permission.VIEW_NOTIFICATIONS, Permission.MANAGE_NOTIFICATIONS),
    "deliveries.logentry": (Permission.VIEW_NOTIFICATION_LOGS, Permission.ADMINISTER),
    "deliveries.quiethours": (Permission.VIEW_NOTIFICATIONS, Permission.MANAGE_NOTIFICATIONS),
    "events.event": (Permission.READ, Permission.ADMINISTER),
    "django_celery_beat.clockedschedule": ADMINISTRATORS,
    "django_celery_beat.crontabschedule": ADMINISTRATORS,
    "django_celery_beat.intervalschedule": ADMINISTRATORS,
    "django_celery_beat.periodictask": ADMINISTRATORS,
    "django_celery_beat.solarschedule": ADMINISTRATORS,
    "inbox.alert": (Permission.READ, Permission.ACKNOWLEDGE_ALERTS),
    "inbox.mute": (Permission.READ, Permission.MANAGE_WORKFLOW_ALERTS),
    "rules.rule": (Permission.VIEW_NOTIFICATIONS, Permission.MANAGE_NOTIFICATIONS),
    "rules.team": (Permission.VIEW_NOTIFICATIONS, Permission.MANAGE_NOTIFICATIONS),
    "routing.check": (Permission.READ, Permission.MANAGE_WORKFLOW_ALERTS),
    "sources.source": ADMINISTRATORS,
    "workflows.run": (Permission.READ, Permission.ADMINISTER),
    "workflows.subscription": (Permission.VIEW_NOTIFICATIONS, Permission.MANAGE_WORKFLOW_ALERTS),
}


def permission_behind(django_permission: str) -> Permission:
    """Translate a name such as `channels.view_channel`."""
    app, _, codename = django_permission.partition(".")
    action, _, model = codename.partition("_")
    to_view, to_change = MODEL_PERMISSIONS.get(f"{app}.{model}", ADMINISTRATORS)
    return to_view if action == "view" else to_change
