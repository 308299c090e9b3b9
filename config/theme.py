"""The look that the admin and our own pages share."""

from typing import Any

from django.templatetags.static import static
from django.utils.functional import lazy

from config.menu import navigation

# Teal, since red, amber and green are kept for statuses. 600 carries white text at a contrast of 5.5.
BRAND = {
    "50": "#f0fdfa",
    "100": "#ccfbf1",
    "200": "#99f6e4",
    "300": "#5eead4",
    "400": "#2dd4bf",
    "500": "#14b8a6",
    "600": "#0f766e",
    "700": "#115e59",
    "800": "#134e4a",
    "900": "#0f3d3a",
    "950": "#042f2e",
}

_static = lazy(static, str)  # the settings import this module

UNFOLD: dict[str, Any] = {
    "SITE_TITLE": "Tocsin",
    "SITE_HEADER": "Tocsin",
    "SITE_ICON": _static("pages/favicon.svg"),
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": _static("pages/favicon.svg")}],
    "SITE_URL": None,
    "SHOW_HISTORY": False,  # it knows only the admin's own edits; the audit trail has all
    "COLORS": {"primary": BRAND},
    "STYLES": [_static("pages/tocsin.css"), _static("charts/charts.css"), _static("search/search.css")],
    "SCRIPTS": [
        _static("pages/tocsin.js"),
        _static("pages/pending.js"),
        _static("pages/progress.js"),
        _static("charts/charts.js"),
        _static("search/search.js"),
    ],
    "SIDEBAR": {"navigation": navigation},
}
