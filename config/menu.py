"""The menu that the admin and our own pages share."""

from typing import Any, NamedTuple

from django.http import HttpRequest
from django.urls import reverse

from alerts.accounts.roles import Permission


class Entry(NamedTuple):
    title: str
    icon: str  # one of the Material Symbols
    url_name: str
    permission: Permission


# A section in which the user may open nothing is not shown.
MENU: dict[str, list[Entry]] = {
    "": [
        Entry("Overview", "dashboard", "overview", Permission.VIEW_NOTIFICATIONS),
        Entry("Alerts", "notifications", "alerts:list", Permission.READ),
        Entry("Workflows", "account_tree", "workflows:list", Permission.READ),
        Entry("Executions", "fact_check", "executions:checks", Permission.READ),
        Entry("Pattern status", "monitor_heart", "smart:status", Permission.READ),
    ],
    "Notifications": [
        Entry("Channels", "campaign", "admin:channels_channel_changelist", Permission.VIEW_NOTIFICATIONS),
        Entry("Rules", "rule", "rules:list", Permission.VIEW_NOTIFICATIONS),
        Entry("Templates", "edit_note", "templating:list", Permission.VIEW_NOTIFICATIONS),
        Entry("Escalation", "stairs", "escalation:list", Permission.VIEW_NOTIFICATIONS),
        Entry("Teams", "groups", "admin:rules_team_changelist", Permission.VIEW_NOTIFICATIONS),
        Entry(
            "Execution log",
            "receipt_long",
            "admin:deliveries_logentry_changelist",
            Permission.VIEW_NOTIFICATION_LOGS,
        ),
        Entry("Explain", "help", "explain", Permission.READ),
        Entry("Failure checks", "update", "admin:routing_check_changelist", Permission.READ),
        Entry("Quiet hours", "bedtime", "quiet_hours:list", Permission.VIEW_NOTIFICATIONS),
        Entry("Mutes", "notifications_paused", "mutes:list", Permission.READ),
    ],
    "Catalog": [
        Entry("Assets", "database", "assets:list", Permission.READ),
        Entry("Runs", "history", "admin:workflows_run_changelist", Permission.READ),
        Entry("Connect", "cable", "connect:list", Permission.ADMINISTER),
        Entry("Sources", "cloud_sync", "admin:sources_source_changelist", Permission.ADMINISTER),
    ],
    "Settings": [
        Entry("Users", "group", "admin:accounts_user_changelist", Permission.ADMINISTER),
        Entry("API tokens", "key", "admin:accounts_token_changelist", Permission.ADMINISTER),
        Entry(
            "Periodic tasks",
            "schedule",
            "admin:django_celery_beat_periodictask_changelist",
            Permission.ADMINISTER,
        ),
        Entry("Audit trail", "policy", "admin:accounts_auditentry_changelist", Permission.ADMINISTER),
        Entry("Smart alerts", "tune", "smart:settings", Permission.READ),
        Entry("System", "dns", "system", Permission.READ),
    ],
}


def navigation(request: HttpRequest) -> list[dict[str, Any]]:
    allowed = getattr(request.user, "permissions", ())
    links = {entry: reverse(entry.url_name) for entries in MENU.values() for entry in entries}
    current = max((link for link in links.values() if request.path.startswith(link)), key=len, default=None)
    return [
        {
            "title": section,
            "items": [
                {
                    "title": entry.title,
                    "icon": entry.icon,
                    "link": links[entry],
                    "active": links[entry] == current,
                }
                for entry in entries
                if entry.permission in allowed
            ],
        }
        for section, entries in MENU.items()
    ]
