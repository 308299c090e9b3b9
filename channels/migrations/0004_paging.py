from typing import Any

from cryptography.fernet import InvalidToken
from django.db import migrations, models

from channels.encryption import unseal

_PAGING = {
    **dict.fromkeys(["goalert", "goalerts", "incidentio", "squadcast"], "resolves"),
    **dict.fromkeys(["ilert", "opsgenie", "pagertree", "signl4", "splunk", "victorops"], "acknowledges"),
}


def find_pagers(apps: Any, schema_editor: Any) -> None:
    channels = apps.get_model("channels", "Channel")._base_manager.using(schema_editor.connection.alias)
    for channel in channels.filter(type="apprise"):
        try:
            scheme = unseal(channel.sealed_settings)["url"].partition("://")[0].lower()
        except InvalidToken:
            continue  # it is found out when its URL is entered again
        if paging := _PAGING.get(scheme):
            pace = "immediate" if channel.pace == "digest" else channel.pace
            channels.filter(pk=channel.pk).update(paging=paging, pace=pace)


class Migration(migrations.Migration):
    dependencies = [("channels", "0003_fallback")]

    operations = [
        migrations.AddField(
            model_name="channel",
            name="paging",
            field=models.CharField(editable=False, max_length=16, null=True),
        ),
        migrations.RunPython(find_pagers, migrations.RunPython.noop),
    ]
