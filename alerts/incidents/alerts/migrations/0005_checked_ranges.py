from itertools import groupby
from operator import itemgetter
from typing import Any

from django.db import migrations, models


def into_ranges(apps: Any, editor: Any) -> None:
    database, checked_range = editor.connection.alias, apps.get_model("inbox", "CheckedRange")
    alerts = apps.get_model("inbox", "Alert").objects.using(database)
    last = alerts.exclude(checked_at=None).aggregate(last=models.Max("id", default=0))["last"]
    rows = alerts.filter(id__lte=last).order_by("id").values_list("id", "checked_at").iterator()
    ranges = []
    for at, group in groupby(rows, itemgetter(1)):
        ids = [pk for pk, _ in group]
        spans = [(ids[0], ids[-1])] if at else zip(ids, ids, strict=True)
        ranges += [checked_range(first=first, last=last, at=at) for first, last in spans]
    checked_range.objects.using(database).bulk_create(ranges, batch_size=1000)


class Migration(migrations.Migration):
    dependencies = [("inbox", "0004_list_indexes")]

    operations = [
        migrations.CreateModel(
            name="CheckedRange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("first", models.BigIntegerField()),
                ("last", models.BigIntegerField(unique=True)),
                ("at", models.DateTimeField(db_index=True, null=True)),
            ],
        ),
        migrations.RunPython(into_ranges),
        migrations.RemoveIndex(model_name="alert", name="alert_unchecked"),
        migrations.RemoveField(model_name="alert", name="checked_at"),
    ]
