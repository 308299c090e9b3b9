from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("deliveries", "0007_retries"),
    ]

    operations = [
        migrations.AddField(
            model_name="logentry",
            name="code",
            field=models.CharField(default="", max_length=32),
        ),
        migrations.AddField(
            model_name="logentry",
            name="rule_id",
            field=models.BigIntegerField(null=True),
        ),
    ]
