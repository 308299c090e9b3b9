from django.apps import AppConfig


class IntakeConfig(AppConfig):
    name = "alerts.facts.backlog"
    label = "intake"
