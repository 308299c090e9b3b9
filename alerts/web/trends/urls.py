from django.urls import include, path

from alerts.web.trends import reports, views

_reports = [
    path("", reports.report_list, name="list"),
    path("new/", reports.edit_report, name="new"),
    path("<int:pk>/", reports.edit_report, name="edit"),
    path("<int:pk>/send/", reports.send_report, name="send"),
    path("<int:pk>/delete/", reports.delete_report, name="delete"),
]

urlpatterns = [
    path("trends/", views.trends, name="trends"),
    path("reports/", include((_reports, "reports"))),
]
