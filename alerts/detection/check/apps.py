from django.apps import AppConfig


class RoutingConfig(AppConfig):
    name = "alerts.detection.check"
    label = "routing"
