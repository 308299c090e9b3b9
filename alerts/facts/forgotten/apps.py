from django.apps import AppConfig


class RetentionConfig(AppConfig):
    name = "alerts.facts.forgotten"
    label = "retention"
