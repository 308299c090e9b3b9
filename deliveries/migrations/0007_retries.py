from typing import Any

from django.db import migrations, models
from django.db.models import F
from django.db.models.functions import Greatest, Least


def count_unanswered(apps: Any, schema_editor: Any) -> None:
    """Any of a message's attempts may have been unanswered. One that still waits goes at least once more."""
    envelopes = apps.get_model("deliveries", "Envelope").objects
    envelopes.filter(in_doubt=True).update(unanswered=Greatest(Least(F("attempts"), 4), 1))


class Migration(migrations.Migration):
    dependencies = [
        ("deliveries", "0006_list_indexes"),
    ]

    operations = [
        migrations.AddField(
            model_name="channelhealth",
            name="refusals",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="channelhealth",
            name="refused_address",
            field=models.CharField(blank=True, max_length=254),
        ),
        migrations.AddField(
            model_name="envelope",
            name="apart",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="envelope",
            name="unanswered",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="notice",
            name="failing_since",
            field=models.DateTimeField(null=True),
        ),
        migrations.RunPython(count_unanswered, migrations.RunPython.noop),
    ]
