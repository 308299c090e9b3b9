"""Commands that are run in the wrong place, or by root."""

import os
import pwd

import psycopg
import pytest

from tests.support.instance import Instance

pytestmark = pytest.mark.one_database


def test_a_new_installation_is_announced_once_is_private_and_cannot_be_backed_up_until_it_is_served(tmp_path):
    tmp_path.chmod(0o755)
    with Instance(tmp_path) as instance:
        first = instance.command("create_token", "first")
        assert first.stderr == f"Made a new installation in {tmp_path / 'tocsin.sqlite3'}.\n"
        assert first.stdout.startswith("tocsin_")
        instance.environment["TOCSIN_TOKEN"] = first.stdout.strip()
        assert instance.command("create_token", "second").stderr == ""

        assert "was never served" in instance.command("backup", "file", check=False).stderr
        assert not (tmp_path / "file").exists()
        instance.command("backup", "forced", "--force")
        instance.serve()
        # Other users cannot read the database, even in an open folder.
        assert [path.stat().st_mode & 0o007 for path in tmp_path.glob("tocsin.sqlite3*")] == [0, 0, 0]
        instance.command("backup", "file")


@pytest.mark.parametrize("command", [("create_token", "ci"), ("doctor",)])
def test_with_a_servers_address_and_token_nothing_is_made(tmp_path, command):
    (tmp_path / "tocsin.yaml").write_text("workflows: [{name: load}]")
    instance = Instance(tmp_path, TOCSIN_HOME=str(tmp_path / "data"), TOCSIN_TOKEN="tocsin_token")
    result = instance.command(*command, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "none was made, because TOCSIN_URL and TOCSIN_TOKEN are set" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["tocsin.yaml"]


def test_an_empty_postgresql_database_stays_empty_too(tmp_path, postgres):
    url = postgres.new_database()
    result = Instance(tmp_path, DATABASE_URL=url, TOCSIN_TOKEN="t").command("create_token", "ci", check=False)
    assert "none was made" in result.stderr
    with psycopg.connect(url) as database:
        assert not database.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'public'").fetchall()


def test_a_backup_in_the_wrong_folder_leaves_nothing(tmp_path):
    result = Instance(tmp_path).command("backup", "file", check=False)
    assert result.stderr.startswith("There is no installation in")
    assert not list(tmp_path.iterdir())


def test_the_schema_needs_no_installation(tmp_path):
    assert "workflows" in Instance(tmp_path, TOCSIN_TOKEN="t").command("export", "--schema").stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_what_root_makes_in_the_data_folder_is_the_services(tmp_path):
    service, home = pwd.getpwnam("nobody"), tmp_path / "home"
    instance = Instance(home)
    os.chown(home, service.pw_uid, service.pw_gid)
    instance.command("setup_link")
    instance.command("rotate_key", "--new")
    instance.command("backup", "--force", tmp_path / "elsewhere")
    instance.command("run", "job", "--", "true")  # nothing listens, so its report is kept

    owners = {path.name: path.stat().st_uid for path in home.rglob("*")}
    assert {"encryption.key", "secret.key", "tocsin.sqlite3", "unsent"} <= set(owners)
    assert set(owners.values()) == {service.pw_uid}, owners
    assert (home / "encryption.key").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "elsewhere").stat().st_uid == 0
