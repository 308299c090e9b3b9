from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("deliveries", "0015_storms"),
    ]

    operations = [
        migrations.AddField(
            model_name="quiethours",
            name="personal",
            field=models.BooleanField(default=False),
        ),
    ]
