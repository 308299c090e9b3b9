from django.urls import path

from alerts.web.connect import views

app_name = "connect"
urlpatterns = [
    path("", views.tool_list, name="list"),
    path("<slug:key>/", views.guide_page, name="guide"),
    path("<slug:key>/arrivals/", views.arrivals, name="arrivals"),
]
