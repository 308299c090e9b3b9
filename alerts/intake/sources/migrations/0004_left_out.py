from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("sources", "0003_listed_at"),
    ]

    operations = [
        migrations.AddField(
            model_name="pollstate",
            name="left_out",
            field=models.JSONField(default=dict),
        ),
    ]
