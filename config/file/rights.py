"""What it takes to export and to apply each section: the same as to see and to change it in pages."""

from collections.abc import Callable, Iterable

from django.core.exceptions import PermissionDenied

from alerts.accounts.roles import ADMINISTRATORS, Permission

Can = Callable[[Permission], bool]

_NOTIFICATIONS = (Permission.VIEW_NOTIFICATIONS, Permission.MANAGE_NOTIFICATIONS)
# Those who may only look are not shown a channel's settings, or the text of a rotation's calendar.
_WITH_SETTINGS = (Permission.MANAGE_NOTIFICATIONS, Permission.MANAGE_NOTIFICATIONS)
_ASSETS = (Permission.VIEW_NOTIFICATIONS, Permission.MANAGE_WORKFLOW_ALERTS)
# Any other section is for administrators.
_TO_SEE_AND_TO_CHANGE = {
    "quiet_hours": _NOTIFICATIONS,
    "channels": _WITH_SETTINGS,
    "mutes": (Permission.READ, Permission.MANAGE_WORKFLOW_ALERTS),
    "smart_alerts": (Permission.READ, Permission.MANAGE_NOTIFICATIONS),
    "teams": _NOTIFICATIONS,
    "rotations": _WITH_SETTINGS,
    "escalation_policies": _NOTIFICATIONS,
    "workflows": _ASSETS,
    "services": _ASSETS,
    "assets": _ASSETS,
    "templates": _NOTIFICATIONS,
    "rules": _NOTIFICATIONS,
    "weekly_reports": _NOTIFICATIONS,
}


def anything(permission: Permission) -> bool:
    """Whoever runs a command on the server has its database."""
    return True


def unseen(sections: Iterable[str], can: Can) -> list[str]:
    return [key for key in sections if not can(_TO_SEE_AND_TO_CHANGE.get(key, ADMINISTRATORS)[0])]


def ensure_may_change(sections: Iterable[str], can: Can) -> None:
    """Also in a dry run, and where nothing differs: either would confirm a guess at a secret."""
    refused = [key for key in sections if not can(_TO_SEE_AND_TO_CHANGE.get(key, ADMINISTRATORS)[1])]
    if refused:
        raise PermissionDenied(f"Nothing was changed. Only an admin token may apply {', '.join(refused)}")
