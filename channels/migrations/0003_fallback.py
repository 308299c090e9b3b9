from django.db import migrations, models

from channels.migrations._operations import AddFieldKeepingIds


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
