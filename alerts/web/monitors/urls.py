from django.urls import path

from alerts.web.monitors import views

app_name = "monitors"
urlpatterns = [path("assets/<int:pk>/limits/", views.limits_editor, name="limits")]
