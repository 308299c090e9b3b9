from django.urls import path

from alerts.web.rotations.views import listing

app_name = "on_call"
urlpatterns = [
    path("", listing.rotation_list, name="list"),
]
