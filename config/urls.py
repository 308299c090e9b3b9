from django.contrib import admin
from django.urls import include, path

from alerts.web.alerts.pagerduty import pagerduty_event
from alerts.web.alerts.slack import slack_action
from alerts.web.assets.urls import of_workflows
from alerts.web.home.views import home
from alerts.web.overview.views import overview
from alerts.web.pings.views import ping
from alerts.web.search.views import search
from alerts.web.system.metrics import metrics
from alerts.web.system.views import system
from alerts.web.workflows.urls import urlpatterns as workflow_pages
from config.api import api
from config.assistants.view import mcp
from config.downloads import client_file
from config.health import healthz

admin.autodiscover()  # here, so that a command that shows no page starts without the admin
admin.site.empty_value_display = "—"

handler400 = "alerts.web.pages.errors.bad_request"
handler403 = "alerts.web.pages.errors.forbidden"
handler404 = "alerts.web.pages.errors.not_found"
handler500 = "alerts.web.pages.errors.server_error"

urlpatterns = [
    path("api/v1/", api.urls),  # first, because patterns are tried in order
    path("ping/<str:token>/<path:path>", ping, name="ping"),
    path("", home, name="home"),
    path("workflows/", include(([*workflow_pages, *of_workflows], "workflows"))),
    path("assets/", include("alerts.web.assets.urls")),
    path("backtest/", include("alerts.web.backtest.urls")),
    path("client/<str:name>", client_file, name="client_file"),
    path("connect/", include("alerts.web.connect.urls")),
    path("", include("alerts.web.alerts.urls")),
    path("", include("alerts.web.rules.urls")),
    path("", include("alerts.web.explain.urls")),
    path("templates/", include("alerts.web.templating.urls")),
    path("", include("alerts.web.smart.urls")),
    path("", include("alerts.web.expectations.urls")),
    path("", include("alerts.web.monitors.urls")),
    path("", include("alerts.web.escalation.urls")),
    path("on-call/", include("alerts.web.rotations.urls")),
    path("", include("alerts.web.trends.urls")),
    path("overview/", overview, name="overview"),
    path("search/", search, name="search"),
    path("system/", system, name="system"),
    path("metrics", metrics, name="metrics"),
    path("mcp", mcp, name="mcp"),
    path("slack/actions", slack_action, name="slack_action"),
    path("pagerduty/events", pagerduty_event, name="pagerduty_event"),
    path("healthz", healthz, name="healthz"),
    path("", include("alerts.web.accounts.urls")),
    path("admin/", admin.site.urls),
]
