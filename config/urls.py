from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from alerts.inbox.slack import slack_action
from alerts.monitoring.views import metrics
from alerts.overview.views import overview
from alerts.pages.access import public
from alerts.system.views import system
from config.api import api
from config.health import healthz

admin.autodiscover()  # here, so that a command that shows no page starts without the admin

handler400 = "alerts.pages.errors.bad_request"
handler403 = "alerts.pages.errors.forbidden"
handler404 = "alerts.pages.errors.not_found"

urlpatterns = [
    path("api/v1/", api.urls),  # first, because patterns are tried in order
    path("", public(RedirectView.as_view(pattern_name="workflows:list")), name="home"),
    path("workflows/", include("alerts.workflows.urls")),
    path("assets/", include("alerts.assets.urls")),
    path("backtest/", include("alerts.backtest.urls")),
    path("connect/", include("alerts.connect.urls")),
    path("", include("alerts.inbox.urls")),
    path("", include("alerts.rules.urls")),
    path("", include("alerts.explain.urls")),
    path("templates/", include("alerts.templating.urls")),
    path("", include("alerts.smart.urls")),
    path("", include("alerts.expectations.urls")),
    path("", include("alerts.escalation.urls")),
    path("overview/", overview, name="overview"),
    path("system/", system, name="system"),
    path("metrics", metrics, name="metrics"),
    path("slack/actions", slack_action, name="slack_action"),
    path("healthz", healthz, name="healthz"),
    path("", include("alerts.accounts.urls")),
    path("admin/", admin.site.urls),
]
