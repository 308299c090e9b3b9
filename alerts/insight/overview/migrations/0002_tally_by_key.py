from django.db import migrations, models


class Migration(migrations.Migration):
    """What was counted is dropped, and the next turn of the task counts again."""

    dependencies = [("overview", "0001_initial"), ("inbox", "0008_gather_incidents")]

    operations = [
        migrations.DeleteModel(name="Tally"),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("key", models.CharField(max_length=200, primary_key=True, serialize=False)),
                ("figures", models.JSONField()),
            ],
        ),
    ]
