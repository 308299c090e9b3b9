"""The commands, run from an empty home folder against a real server, beside the same run on that server."""

import pytest

from tests.support.factories import run
from tests.support.instance import Instance
from tests.support.programs import free_port

pytestmark = pytest.mark.one_database

FILE = """
# Not ${IN_A_COMMENT}.
channels: [{name: hook, type: webhook, url: "${HOOK_URL}", secret: "${HOOK_SECRET}"}]
workflows: [{name: load_orders, alerts: [hook]}]
"""


def test_every_command_works_with_two_variables(tmp_path, http_receiver):
    with Instance(tmp_path / "server", ONLY_ON_THE_SERVER="server-secret").migrated() as server:
        token = server.serve().sign_in()
        laptop = Instance(tmp_path / "laptop", TOCSIN_URL=server.url, TOCSIN_TOKEN=token)
        laptop.environment["HOME"] = str(laptop.home)
        del laptop.environment["TOCSIN_HOME"]
        laptop.environment |= {"HOOK_URL": http_receiver.url("hook"), "HOOK_SECRET": "s3cr3t" * 6}
        file, runs = tmp_path / "tocsin.yaml", tmp_path / "runs.csv"
        acting = f"Acting on {server.url}.\n"

        def from_afar(*arguments):
            result = laptop.command(*arguments)
            assert result.stderr == acting
            return result.stdout

        file.write_text(FILE)
        changes = "+ channel hook\n+ workflow load_orders\n"
        assert from_afar("apply", file, "--dry-run") == f"{changes}Dry run: 2 to be created.\n"
        assert from_afar("apply", file) == f"{changes}2 created.\n"
        assert from_afar("apply", file, "--prune") == "No changes.\n"
        here = server.command("export")
        assert from_afar("export") == here.stdout
        assert here.stderr == f"Acting on {server.home / 'tocsin.sqlite3'}.\n"

        server.api("runs", run())
        assert "Messages: 1 sent." in from_afar("check_failures")
        assert "Was anyone told? It was sent." in from_afar("explain", "load_orders")

        runs.write_text(
            "workflow,run_id,status,ended_at\n"
            + "".join(f"old,{number},success,2020-01-02 10:00\n" for number in range(2_500))
        )
        assert "Imported 2,500 runs" in from_afar("import_runs", runs, "--timezone", "europe/rome")
        stored = server.api("runs", workflow="old", limit=5_000)["items"]
        assert (len(stored), stored[0]["ended_at"]) == (2_500, "2020-01-02T09:00:00Z")

        file.write_text('mutes: [{name: "${ONLY_ON_THE_SERVER}", reason: "${HOOK_ULR}"}]')
        refused = laptop.command("apply", file, check=False)
        assert refused.returncode == 1
        assert "ONLY_ON_THE_SERVER is not set.\n" in refused.stderr
        assert "HOOK_ULR is not set. Did you mean HOOK_URL?" in refused.stderr

        runs.write_text("workflow,run_id,status\na,1,puzzled\n")
        file.write_bytes(b"users: []\nmutes: [caf\xe9]")
        for arguments in [("apply", file), ("import_runs", runs), ("explain", "--alert=first")]:
            local, remote = (place.command(*arguments, check=False) for place in (server, laptop))
            message = local.stderr.partition("\n")[2]
            assert (remote.returncode, remote.stderr) == (local.returncode, acting + message)
            assert local.returncode == 1

        laptop.environment["TOCSIN_TOKEN"] = "tocsin_wrong"
        refused = laptop.command("check_failures", check=False)
        assert refused.returncode == 3
        assert "answered 401" in refused.stderr
        assert "s3cr3t" not in server.output()

    laptop.environment["TOCSIN_URL"] = f"http://127.0.0.1:{free_port()}"
    unreachable = laptop.command("import_runs", runs, check=False)
    assert unreachable.returncode == 3
    assert "cannot be reached" in unreachable.stderr
    assert not list(laptop.home.iterdir())
