from django.urls import include, path

from alerts.web.alerts.views import acting, detail, incident, listing, measured, mutes, quiet_hours

_alerts = [
    path("", listing.alert_list, name="list"),
    path("<int:pk>/", detail.alert_detail, name="detail"),
    path("<int:pk>/chart/", measured.alert_chart, name="chart"),
    path("<int:pk>/expected/", measured.was_expected, name="expected"),
]
_incidents = [
    path("<int:pk>/", incident.incident_detail, name="detail"),
    path("<int:pk>/lineage/", incident.incident_lineage, name="lineage"),
    path("<int:pk>/timeline.md", incident.export_timeline, name="export"),
    path("act/", acting.act_on_incidents, name="act"),
]
_mutes = [
    path("", mutes.mute_list, name="list"),
    path("new/", mutes.edit_mute, name="new"),
    path("<int:pk>/", mutes.edit_mute, name="edit"),
    path("<int:pk>/end/", mutes.end_mute_now, name="end"),
    path("<int:pk>/delete/", mutes.delete_mute, name="delete"),
]
_quiet_hours = [
    path("", quiet_hours.quiet_hours_list, name="list"),
    path("new/", quiet_hours.edit_quiet_hours, name="new"),
    path("<int:pk>/", quiet_hours.edit_quiet_hours, name="edit"),
    path("<int:pk>/delete/", quiet_hours.delete_quiet_hours, name="delete"),
]

urlpatterns = [
    path("alerts/", include((_alerts, "alerts"))),
    path("incidents/", include((_incidents, "incidents"))),
    path("mutes/", include((_mutes, "mutes"))),
    path("quiet-hours/", include((_quiet_hours, "quiet_hours"))),
]
