from django.urls import path

from alerts.web.rotations.views import calendar, covering, editing, feed, listing

app_name = "on_call"
urlpatterns = [
    path("", listing.rotation_list, name="list"),
    path("new/", editing.edit_rotation, name="new"),
    path("new/preview/", editing.preview, name="preview"),
    path("feed/", feed.change_feed, name="change_feed"),
    path("feed/<str:secret>.ics", feed.feed, name="feed"),
    path("<int:pk>/", calendar.rotation_calendar, name="detail"),
    path("<int:pk>/edit/", editing.edit_rotation, name="edit"),
    path("<int:pk>/edit/preview/", editing.preview, name="preview"),
    path("<int:pk>/delete/", editing.remove_rotation, name="delete"),
    path("<int:pk>/read/", editing.read_calendar, name="read"),
    path("<int:pk>/shift/", covering.change_shift, name="shift"),
    path("<int:pk>/override/", covering.add_override, name="override"),
    path("<int:pk>/override/remove/", covering.remove_override, name="remove_override"),
]
