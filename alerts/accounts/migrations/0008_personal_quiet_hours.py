from typing import Any

from django.db import migrations


def mark_personal(apps: Any, schema_editor: Any) -> None:
    """Until now only the name told: "ADDRESS #1". A person's former addresses are among their aliases."""
    QuietHours = apps.get_model("deliveries", "QuietHours")
    held = QuietHours.people.through.objects.values_list(
        "quiethours", "quiethours__name", "user__email", "user__aliases"
    )
    for pk, name, email, aliases in list(held):
        if name.startswith(tuple(f"{address[:90]} #" for address in (email, *aliases) if "@" in address)):
            QuietHours.objects.filter(pk=pk).update(personal=True)


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0007_ping_role"),
        ("deliveries", "0016_personal_quiet_hours"),
    ]

    operations = [migrations.RunPython(mark_personal, migrations.RunPython.noop)]
