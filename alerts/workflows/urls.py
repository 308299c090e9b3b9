from django.urls import path

from alerts.workflows.views import listing

app_name = "workflows"
urlpatterns = [
    path("", listing.workflow_list, name="list"),
]
