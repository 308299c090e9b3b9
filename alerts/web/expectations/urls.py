from django.urls import path

from alerts.web.expectations import views

app_name = "expectations"
urlpatterns = [path("workflows/<int:pk>/expectations/", views.editor, name="editor")]
