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
    result = instance.command("export", check=False)
    assert result.returncode == 1
    assert "`channels`" in result.stderr


def test_djangos_checks_pass():
    """No server or worker runs them."""
    assert checks.run_checks() == []


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "postgres://ana:hunter2/x@127.0.0.1/tocsin"),
        ("DATABASE_URL", "mysql://ana:hunter2@127.0.0.1/tocsin"),
        ("EMAIL_URL", "127.0.0.1:25"),
        ("TOCSIN_LOG_LEVEL", "loud"),
        ("TOCSIN_HOME", __file__),
    ],
    ids=["password", "engine", "mail", "level", "home"],
)
def test_a_bad_setting_is_named_in_one_line(tmp_path, name, value):
    result = Instance(tmp_path, **{name: value}).command("export", check=False)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert line.startswith(name)
    assert "hunter2" not in line
