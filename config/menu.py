"""The menu that the admin and our own pages share, and the tabs under each of its entries."""

from typing import Any, NamedTuple

from django.http import HttpRequest
from django.urls import reverse

from alerts.accounts.roles import Permission


class Tab(NamedTuple):
    title: str
    url_name: str
    permission: Permission = Permission.READ
    also: tuple[str, ...] = ()  # its pages that are not under its own address


class Entry(NamedTuple):
    title: str
    icon: str  # one of the Material Symbols
    tabs: list[Tab]


# An entry leads to the first of its tabs that the user may open, and is left out if there is none.
MENU = [
    Entry(
        "Home",
        "home",
        [
            Tab("Home", "home"),
            Tab("Trends", "trends", Permission.VIEW_NOTIFICATIONS),
            Tab("Overview", "overview", Permission.VIEW_NOTIFICATIONS),
            Tab("Weekly reports", "reports:list", Permission.VIEW_NOTIFICATIONS),
        ],
    ),
    Entry(
        "Alerts",
        "notifications",
        [
            Tab("Alerts", "alerts:list", also=("incidents/", "admin/inbox/")),
            Tab("Mutes", "mutes:list"),
        ],
    ),
    Entry(
        "Workflows",
        "account_tree",
        [
            Tab("Workflows", "workflows:list"),
            Tab("Runs", "admin:workflows_run_changelist"),
            Tab("Pattern status", "smart:status"),
        ],
    ),
    Entry(
        "Assets",
        "database",
        [
            Tab("Assets", "assets:list", also=("admin/catalog/",)),
            Tab("Following", "assets:followed"),
            Tab("Executions", "executions:checks"),
        ],
    ),
    Entry(
        "On-call",
        "phone_in_talk",
        [
            Tab("Rotations", "on_call:list"),
            Tab("Escalation", "escalation:list", Permission.VIEW_NOTIFICATIONS),
            Tab("Teams", "admin:rules_team_changelist", Permission.VIEW_NOTIFICATIONS),
        ],
    ),
    Entry(
        "Notifications",
        "campaign",
        [
            Tab("Channels", "admin:channels_channel_changelist", Permission.VIEW_NOTIFICATIONS),
            Tab("Rules", "rules:list", Permission.VIEW_NOTIFICATIONS),
            Tab("Templates", "templating:list", Permission.VIEW_NOTIFICATIONS),
            Tab("Quiet hours", "quiet_hours:list", Permission.VIEW_NOTIFICATIONS),
        ],
    ),
    Entry(
        "Log",
        "receipt_long",
        [
            Tab("Execution log", "admin:deliveries_logentry_changelist", Permission.VIEW_NOTIFICATION_LOGS),
            Tab("Explain", "explain"),
            Tab("Failure checks", "admin:routing_check_changelist"),
        ],
    ),
    Entry(
        "Connect",
        "cable",
        [
            Tab("Connect", "connect:list", Permission.ADMINISTER),
            Tab("Sources", "admin:sources_source_changelist", Permission.ADMINISTER),
        ],
    ),
    Entry(
        "Settings",
        "settings",
        [
            Tab("Profile", "profile", also=("reach/", "contact-methods/")),
            Tab("Users", "admin:accounts_user_changelist", Permission.ADMINISTER),
            Tab("API tokens", "admin:accounts_token_changelist", Permission.ADMINISTER),
            Tab("Smart alerts", "smart:settings"),
            Tab(
                "Periodic tasks",
                "admin:django_celery_beat_periodictask_changelist",
                Permission.ADMINISTER,
                also=("admin/django_celery_beat/",),
            ),
            Tab("Audit trail", "admin:accounts_auditentry_changelist", Permission.ADMINISTER),
            Tab("System", "system"),
        ],
    ),
]


def navigation(request: HttpRequest) -> list[dict[str, Any]]:
    """The theme's `sidebar_navigation`. The layout draws the `tabs` of the entry that is active."""
    allowed = getattr(request.user, "permissions", ())
    links = {tab: reverse(tab.url_name) for entry in MENU for tab in entry.tabs if tab.permission in allowed}
    current = _tab_at(request.path, links)
    items = []
    for entry in MENU:
        tabs = [
            {"title": tab.title, "link": links[tab], "active": tab == current}
            for tab in entry.tabs
            if tab in links
        ]
        if tabs:
            items.append(
                {
                    "title": entry.title,
                    "icon": entry.icon,
                    "link": tabs[0]["link"],
                    "active": current in entry.tabs,
                    "tabs": tabs,
                }
            )
    return [{"items": items}]


def _tab_at(path: str, links: dict[Tab, str]) -> Tab | None:
    """The tab with the longest address that the path starts with. The root stands only for itself."""
    root = reverse("home")
    tabs = {root + other: tab for tab in links for other in tab.also}
    tabs |= {link: tab for tab, link in links.items() if link != root or path == root}
    return tabs.get(max(filter(path.startswith, tabs), key=len, default=""))
