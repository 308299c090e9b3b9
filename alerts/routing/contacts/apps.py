from django.apps import AppConfig


class ContactsConfig(AppConfig):
    name = "alerts.routing.contacts"

    def ready(self) -> None:
        import alerts.routing.contacts.editing  # noqa: F401  (registers its signal receivers)
