from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "alerts.accounts"
    verbose_name = "Access"

    def ready(self) -> None:
        import alerts.accounts.audit.receivers
        import alerts.accounts.own_quiet_hours
        import alerts.accounts.sso_leftovers  # noqa: F401
        from alerts.accounts.audit.coverage import cover_models

        cover_models()
