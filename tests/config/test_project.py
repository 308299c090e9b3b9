import pytest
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


def test_djangos_checks_pass():
    """No server or worker runs them."""
    assert checks.run_checks() == []
