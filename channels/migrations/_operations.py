"""Operations that migrations share. Django loads no module here whose name starts with an underscore."""

from typing import Any

from django.db import migrations


class AddFieldKeepingIds(migrations.AddField):
    """SQLite rebuilds the table, and would then reuse a deleted row's id, which other rows still name."""

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        counter, table = None, to_state.apps.get_model(app_label, self.model_name)._meta.db_table
        if schema_editor.connection.vendor == "sqlite":
            with schema_editor.connection.cursor() as cursor:
                cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
                (counter,) = cursor.fetchone()
        super().database_forwards(app_label, schema_editor, from_state, to_state)
        if counter:
            schema_editor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            schema_editor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, counter])
