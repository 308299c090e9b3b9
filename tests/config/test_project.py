import subprocess
import sys

import pytest
from django.contrib import admin
from django.core import checks
from django.core.management import call_command

from tests.support.instance import Instance


@pytest.mark.django_db
def test_no_migration_is_missing(capsys):
    call_command("makemigrations", check=True, dry_run=True)
    assert "No changes detected" in capsys.readouterr().out


def test_another_projects_channels_package_is_refused_by_name(tmp_path):
    (tmp_path / "channels").mkdir()
    (tmp_path / "channels" / "__init__.py").touch()
    instance = Instance(tmp_path)
    result = instance.command("help", check=False)
    assert result.returncode == 1
    assert "`channels`" in result.stderr


def test_a_command_starts_without_the_admin_or_the_postgresql_driver(tmp_path):
    code = (
        "import sys, django; django.setup(); import config.management.commands.export; "
        "sys.exit(' '.join({'psycopg', 'unfold.admin'} & set(sys.modules)) or None)"
    )
    environment = Instance(tmp_path, DJANGO_SETTINGS_MODULE="config.settings").environment
    subprocess.run([sys.executable, "-c", code], env=environment, cwd=tmp_path, check=True)


def test_the_admin_passes_its_checks():
    admin.autodiscover()
    assert checks.run_checks(tags=[checks.Tags.admin]) == []
