"""The menu that the admin and our own pages share."""

from typing import Any, NamedTuple

from django.http import HttpRequest
from django.urls import reverse

from alerts.accounts.roles import Permission


class MenuEntry(NamedTuple):
    title: str
    icon: str  # one of the Material Symbols
    url_name: str
    permission: Permission


# A section in which the user may open nothing is not shown.
MENU: dict[str, list[MenuEntry]] = {
    "": [
        MenuEntry("Overview", "dashboard", "overview", Permission.VIEW_NOTIFICATIONS),
        MenuEntry("Alerts", "notifications", "alerts:list", Permission.READ),
        MenuEntry("Workflows", "account_tree", "workflows:list", Permission.READ),
        MenuEntry("On-call", "phone_in_talk", "on_call:list", Permission.READ),
        MenuEntry("Executions", "fact_check", "executions:checks", Permission.READ),
        MenuEntry("Pattern status", "monitor_heart", "smart:status", Permission.READ),
    ],
    "Notifications": [
        MenuEntry("Channels", "campaign", "admin:channels_channel_changelist", Permission.VIEW_NOTIFICATIONS),
        MenuEntry("Rules", "rule", "rules:list", Permission.VIEW_NOTIFICATIONS),
        MenuEntry("Templates", "edit_note", "templating:list", Permission.VIEW_NOTIFICATIONS),
        MenuEntry("Escalation", "stairs", "escalation:list", Permission.VIEW_NOTIFICATIONS),
        MenuEntry("Teams", "groups", "admin:rules_team_changelist", Permission.VIEW_NOTIFICATIONS),
        MenuEntry(
            "Execution log",
            "receipt_long",
            "admin:deliveries_logentry_changelist",
            Permission.VIEW_NOTIFICATION_LOGS,
        ),
        MenuEntry("Explain", "help", "explain", Permission.READ),
        MenuEntry("Failure checks", "update", "admin:routing_check_changelist", Permission.READ),
        MenuEntry("Quiet hours", "bedtime", "quiet_hours:list", Permission.VIEW_NOTIFICATIONS),
        MenuEntry("Mutes", "notifications_paused", "mutes:list", Permission.READ),
    ],
    "Catalog": [
        MenuEntry("Assets", "database", "assets:list", Permission.READ),
        MenuEntry("Runs", "history", "admin:workflows_run_changelist", Permission.READ),
        MenuEntry("Connect", "cable", "connect:list", Permission.ADMINISTER),
        MenuEntry("Sources", "cloud_sync", "admin:sources_source_changelist", Permission.ADMINISTER),
    ],
    "Settings": [
        MenuEntry("Users", "group", "admin:accounts_user_changelist", Permission.ADMINISTER),
        MenuEntry("API tokens", "key", "admin:accounts_token_changelist", Permission.ADMINISTER),
        MenuEntry(
            "Periodic tasks",
            "schedule",
            "admin:django_celery_beat_periodictask_changelist",
            Permission.ADMINISTER,
        ),
        MenuEntry("Audit trail", "policy", "admin:accounts_auditentry_changelist", Permission.ADMINISTER),
        MenuEntry("Smart alerts", "tune", "smart:settings", Permission.READ),
        MenuEntry("System", "dns", "system", Permission.READ),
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
