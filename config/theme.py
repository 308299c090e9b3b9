"""The look and the menu that the admin and our own pages share."""

from typing import Any

UNFOLD: dict[str, Any] = {
    "SITE_TITLE": "Tocsin",
    "SITE_HEADER": "Tocsin",
    "SITE_SYMBOL": "notifications_active",
    "SITE_URL": None,
}
