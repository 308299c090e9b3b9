from django.urls import path

from alerts.accounts.views.setup import setup

urlpatterns = [
    path("setup/<str:secret>/", setup, name="setup"),
]
