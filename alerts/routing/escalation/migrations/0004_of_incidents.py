from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def keep_one_for_each_incident(apps: Any, schema_editor: Any) -> None:
    """The one that is under way and has got furthest, or else the last that began."""
    escalations = apps.get_model("escalation", "Escalation").objects
    escalations.filter(models.Q(follows__isnull=False) | models.Q(alert__incident=None)).delete()
    alert = apps.get_model("inbox", "Alert").objects.filter(pk=models.OuterRef("alert"))
    escalations.update(
        incident=models.Subquery(alert.values("incident")),
        opening=models.Subquery(alert.values("incident__opening")),
    )
    rivals = escalations.filter(incident=models.OuterRef("incident"), policy=models.OuterRef("policy"))
    best = rivals.order_by(
        models.Case(
            models.When(due_at=None, then=-1), default="done_seconds", output_field=models.IntegerField()
        ).desc(),
        "-started_at",
        "-id",
    )
    escalations.exclude(id=models.Subquery(best.values("id")[:1])).delete()


class Migration(migrations.Migration):
    dependencies = [
        ("escalation", "0003_no_summaries"),
        ("inbox", "0008_gather_incidents"),
    ]

    operations = [
        migrations.RemoveConstraint(model_name="escalation", name="escalation_once"),
        migrations.AddField(
            model_name="escalation",
            name="incident",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                default=0,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="escalations",
                to="inbox.incident",
            ),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name="escalation", name="opening", field=models.PositiveIntegerField(default=0)
        ),
        migrations.RunPython(keep_one_for_each_incident),
        migrations.RemoveField(model_name="escalation", name="alert"),
        migrations.RemoveField(model_name="escalation", name="follows"),
        migrations.AddConstraint(
            model_name="escalation",
            constraint=models.UniqueConstraint(fields=("incident", "policy"), name="escalation_once"),
        ),
    ]
