from django.contrib import admin
from django.urls import path

from config.api import api
from config.health import healthz

urlpatterns = [
    path("api/v1/", api.urls),
    path("healthz", healthz, name="healthz"),
    path("admin/", admin.site.urls),
]
