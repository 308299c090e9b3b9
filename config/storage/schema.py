"""Which release wrote a database, going by its migrations."""

from collections.abc import Iterable

from django.apps.registry import Apps
from django.core.management import CommandError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model

Step = tuple[str, str]  # an app's label and a migration's name
SSO_LABELS = ("account", "socialaccount")  # their tables stay when single sign-on is switched off


def database_place() -> str:
    name = connection.settings_dict["NAME"]
    return str(name) if connection.vendor == "sqlite" else f"the PostgreSQL database {name}"


class DatabaseSchema:
    def __init__(self) -> None:
        self.executor = MigrationExecutor(connection)
        self._loader = self.executor.loader

    @property
    def applied(self) -> list[Step]:
        return sorted(step for step in self._loader.applied_migrations if step in self._loader.graph.nodes)

    @property
    def is_behind(self) -> bool:
        return bool(self.executor.migration_plan(self._loader.graph.leaf_nodes()))

    def refuse_newer(self, steps: Iterable[Step] | None = None, what: str = "The database") -> None:
        """Of this database, unless the steps are given."""
        on_disk = self._loader.disk_migrations
        known = {*on_disk, *(step for migration in on_disk.values() for step in migration.replaces)}
        steps = self._loader.applied_migrations if steps is None else steps
        if unknown := sorted(step for step in steps if step not in known and step[0] not in SSO_LABELS):
            raise CommandError(
                f"{what} is from a newer release of Tocsin: it has the migration {'.'.join(unknown[0])}, "
                "which this one lacks. Install that release, or restore a backup from before the upgrade."
            )

    def build(self, steps: Iterable[Step]) -> list[type[Model]]:
        """Create the tables as they were after these steps, and return their models."""
        wanted = set(steps)
        whole = self.executor.migration_plan(self._loader.graph.leaf_nodes(), clean_start=True)
        plan = [
            (migration, backwards)
            for migration, backwards in whole
            if (migration.app_label, migration.name) in wanted
            or (migration.replaces and wanted.issuperset(migration.replaces))
        ]
        return _tables(self.executor.migrate([], plan=plan).apps)

    def models(self) -> list[type[Model]]:
        """As the database has them, which may be older than the code."""
        return _tables(self._loader.project_state(self.applied).apps)


def _tables(apps: Apps) -> list[type[Model]]:
    models = apps.get_models(include_auto_created=True)
    return [model for model in models if model._meta.managed and not model._meta.proxy]
