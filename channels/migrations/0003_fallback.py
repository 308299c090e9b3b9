from typing import Any

from django.db import migrations, models


class AddFieldKeepingIds(migrations.AddField):
    """SQLite rebuilds the table, and would then reuse a deleted channel's id, which notices still name."""

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        counter = None
        if schema_editor.connection.vendor == "sqlite":
            with schema_editor.connection.cursor() as cursor:
                cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = 'channels_channel'")
                (counter,) = cursor.fetchone()
        super().database_forwards(app_label, schema_editor, from_state, to_state)
        if counter:
            schema_editor.execute("DELETE FROM sqlite_sequence WHERE name = 'channels_channel'")
            schema_editor.execute("INSERT INTO sqlite_sequence VALUES ('channels_channel', %s)", [counter])


class Migration(migrations.Migration):
    dependencies = [("channels", "0002_escalation")]

    operations = [
        AddFieldKeepingIds(
            model_name="channel",
            name="fallback",
            field=models.BooleanField(
                default=False,
                help_text="Hears of Tocsin's own faults, and of failed or missed runs that have no working "
                "destination. An Email channel tells the administrators.",
            ),
        ),
    ]
