from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0007_file"),
        ("inbox", "0013_unasked"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddIndex(
            model_name="incident",
            index=models.Index(
                condition=models.Q(("severity", "critical"), _negated=True),
                fields=["severity", "state", "id"],
                name="incident_rare_severity",
            ),
        ),
        migrations.AddIndex(
            model_name="incident",
            index=models.Index(
                condition=models.Q(("kind", "run_failed"), _negated=True),
                fields=["kind", "state", "id"],
                name="incident_rare_kind",
            ),
        ),
    ]
