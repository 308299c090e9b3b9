"""Applying and exporting the configuration file in tests."""

from io import StringIO
from pathlib import Path
from textwrap import dedent

import pytest
from django.core.management import CommandError, call_command

from alerts.accounts.models import User
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Mute
from config.file.sections import SECTIONS
from config.management.base import DatabaseCommand

SECRETS = {
    "SLACK_URL": "https://hooks.example.com/services/slack-secret",
    "TICKETS": "Bearer tickets-secret",
    "PAGER_KEY": "0123456789abcdef0123456789abcdef",
    "DISCORD_URL": "https://discord.example.com/api/webhooks/1/discord-secret",
}


class Tocsin:
    """The two commands, as a user runs them."""

    def __init__(self, folder):
        self._file = folder / "tocsin.yaml"

    def apply(self, text, *options):
        self._file.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        return self._run("apply", str(self._file), *options)

    def refusal(self, text, *options):
        """The faults, each as `line N: message`."""
        with pytest.raises(CommandError) as refused:
            self.apply(text, *options)
        heading, *faults = str(refused.value).splitlines()
        assert heading == "Nothing was changed."
        return [fault.removeprefix(f"{self._file}, ") for fault in faults]

    def export(self, *options):
        return self._run("export", *options)

    def empty(self):
        self.apply("\n".join(f"{s.key}: {'{}' if s.single else '[]'}" for s in SECTIONS), "--prune")
        Mute.objects.all().delete()
        Asset.objects.all().delete()
        User.objects.all().delete()

    def _run(self, *arguments):
        output = StringIO()
        call_command(*arguments, stdout=output)
        return output.getvalue()


@pytest.fixture
def tocsin(db, tmp_path, monkeypatch):
    # Looking for migrations takes longer than most of these tests, and the end-to-end tests cover it.
    monkeypatch.setattr(DatabaseCommand, "prepare_database", lambda self: None)
    for name, secret in SECRETS.items():
        monkeypatch.setenv(name, secret)
    return Tocsin(tmp_path)


EVERYTHING = (Path(__file__).parent / "everything.yaml").read_text()


def assert_survives_a_move(tocsin):
    first = tocsin.export()
    tocsin.empty()
    tocsin.apply(first.encode())
    assert tocsin.export() == first
    assert tocsin.apply(first.encode(), "--prune") == "No changes.\n"
