from datetime import timedelta

from django.apps import AppConfig

from alerts.periodic import run_periodically

POLL_TASK = "tocsin.poll_sources"


class SourcesConfig(AppConfig):
    name = "alerts.sources"

    def ready(self) -> None:
        import alerts.sources.changes  # noqa: F401  (registers its signal receivers)

        run_periodically(
            self,
            POLL_TASK,
            every=timedelta(seconds=10),
            name="Poll sources",
            description="Starts a poll of each source that is due. Each source has its own interval.",
        )
