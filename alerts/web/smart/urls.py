from django.urls import path

from alerts.web.smart.views import entity, settings, status

app_name = "smart"
urlpatterns = [
    path("patterns/", status.pattern_status, name="status"),
    path("patterns/<int:pk>/", entity.entity_page, name="entity"),
    path("patterns/<int:pk>/forget/", entity.forget, name="forget"),
    path("settings/smart-alerts/", settings.settings_page, name="settings"),
    path("settings/smart-alerts/save/", settings.save_global, name="save"),
    path("settings/smart-alerts/simulate/", settings.simulation, name="simulate"),
    path("settings/smart-alerts/<int:pk>/", settings.settings_page, name="settings"),
    path("settings/smart-alerts/<int:pk>/save/", settings.save_overrides, name="save"),
    path("settings/smart-alerts/<int:pk>/simulate/", settings.simulation, name="simulate"),
]
