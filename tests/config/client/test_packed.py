"""The client that is packed apart. CLIENT_PYTHON may name an older Python to run it with."""

import ast
import compileall
import io
import math
import subprocess
import sys
import zipfile
from hashlib import sha256

import pytest

from config.packing import OLDEST_PYTHON, wheel, zipapp
from tests.support.clients import BARE_PYTHON
from tests.support.programs import ROOT, wait_until

pytestmark = pytest.mark.one_database
BLOCK = 4096
OPTIONAL = {"certifi", "re2"}
NEWER = {"UTC", "Self", "StrEnum", "TypeAlias", "batched", "pairwise", "tomllib", "chdir", "file_digest"}
JOB = """
import config, importlib, pkgutil, tocsin
for module in pkgutil.walk_packages(tocsin.__path__, "tocsin."):
    importlib.import_module(module.name)
with tocsin.monitor("load"):
    raise ValueError(config.PROBLEM)
"""


@pytest.fixture
def client(environment, tmp_path):
    (tmp_path / "tocsin.pyz").write_bytes(zipapp())
    del environment["PYTHONPATH"]

    def client(*arguments, program="tocsin.pyz"):
        command = [*BARE_PYTHON, program, *arguments]
        return subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, encoding="utf-8")

    return client


def test_it_is_small_and_keeps_to_the_oldest_pythons_syntax_and_library():
    archive = zipfile.ZipFile(io.BytesIO(wheel()))
    assert len(zipapp()) < 1_000_000
    for name in (name for name in archive.namelist() if name.endswith(".py")):
        for node in ast.walk(ast.parse(archive.read(name), name, feature_version=OLDEST_PYTHON)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = {alias.name for alias in node.names}
                modules = {node.module} if isinstance(node, ast.ImportFrom) else names
                packages = {module.partition(".")[0] for module in modules}
                assert packages <= {"tocsin", *OPTIONAL, *sys.stdlib_module_names}, name
                assert not names & NEWER, name
            elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                assert not (node.func.id == "zip" and node.keywords), name
                assert not (node.func.id == "isinstance" and isinstance(node.args[1], ast.BinOp)), name


def test_it_takes_under_a_megabyte_of_disk_with_its_bytecode(tmp_path):
    zipfile.ZipFile(io.BytesIO(wheel())).extractall(tmp_path)
    assert compileall.compile_dir(tmp_path, quiet=1)
    blocks = sum(
        math.ceil(path.stat().st_size / BLOCK) if path.is_file() else 1 for path in tmp_path.rglob("*")
    )
    assert blocks * BLOCK < 1_000_000


def test_a_job_with_its_own_config_package_can_use_the_wheel(client, server, environment, tmp_path):
    zipfile.ZipFile(io.BytesIO(wheel())).extractall(tmp_path / "installed")
    environment["PYTHONPATH"] = str(tmp_path / "installed")
    (tmp_path / "config.py").write_text("PROBLEM = 'refused: password=hunter'")
    (tmp_path / "job.py").write_text(JOB)
    assert client(program="job.py").stderr.endswith("ValueError: refused: password=hunter\n")
    assert server.ends[0]["error"].endswith("ValueError: refused: password=[hidden]")


def test_the_single_file_hints_at_a_shell_and_sends_what_an_earlier_release_kept(client, server, tmp_path):
    folder = tmp_path / "home/unsent" / sha256(server.url.encode()).hexdigest()[:16]
    folder.mkdir(parents=True)
    (folder / "01799000000000000000-a.report").write_bytes(b'/api/v1/runs\n{"status":"successful"}')
    result = client("run", "load", "--", "dump | gzip")
    assert (result.returncode, "needs a shell: -- sh -c" in result.stderr) == (127, True)
    assert sorted(end["status"] for end in server.ends) == ["failed", "successful"]


def test_the_single_file_retries_in_the_background(client, server, environment, tmp_path):
    server.refuse(503)
    environment["TOCSIN_RETRY_MINUTES"] = "0.01"
    assert "as soon as possible" in client("run", "load", "--", "true").stderr
    wait_until(lambda: any(headers["Tocsin-Kept"] for _, headers, _ in server.requests))


def test_the_single_file_reports_dbt(client, server, tmp_path):
    recorded = ROOT / "tests/support/dbt_2"
    (tmp_path / "manifest.json").write_bytes((recorded / "manifest.json").read_bytes())
    (tmp_path / "run_results.json").write_bytes((recorded / "broken.json").read_bytes())
    result = client("report_dbt", ".", "--exit-status", "1")
    assert result.returncode == 0, result.stderr
    assert {run["status"] for run in server.stored[0]["runs"]} == {"failed"}


def test_it_says_what_needs_a_server(client, environment):
    del environment["TOCSIN_URL"]
    assert "serve" not in client("--help").stdout.split()
    refusals = [client("serve"), client("status")]
    assert [result.returncode for result in refusals] == [2, 3]
    assert "server's own machine" in refusals[0].stderr
    assert "Set TOCSIN_URL and TOCSIN_TOKEN" in refusals[1].stderr
