import gzip
import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from alerts.facts.catalog.models import Asset
from alerts.facts.events.models import Event
from alerts.facts.workflows.models import Run
from config.client import report_dbt
from tests.support.factories import make_token
from tests.support.programs import ROOT, free_port


@pytest.fixture
def tocsin(live_server, transactional_db, tmp_path):
    token = make_token("reporter")

    def call(*arguments, url=live_server.url):
        environment = {
            "TOCSIN_RETRY_MINUTES": "0",
            "TOCSIN_URL": url,
            "TOCSIN_TOKEN": token,
            "TOCSIN_HOME": str(tmp_path / "home"),
        }
        return subprocess.run(
            [sys.executable, "-m", "config", "report_dbt", *map(str, arguments)],
            env={**environment, "PYTHONPATH": str(ROOT)},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )

    return call


def test_a_real_build_is_reported(tocsin, dbt_target):
    done = tocsin(dbt_target, "--workflow", "nightly", "--exit-status", 1)
    assert (done.returncode, done.stderr) == (0, "")
    assert (
        done.stdout == "nightly: failed\nnightly.freshness: failed\nTables: 6. Test results: 7. Schemas: 4.\n"
    )
    assert set(Run.objects.values_list("asset__name", "status")) == {
        ("nightly", "failed"),
        ("nightly.freshness", "failed"),
    }
    assert Event.objects.filter(type="schema").count() == 4


def test_one_broken_artifact_stops_everything(tocsin, dbt_target, tmp_path):
    target = shutil.copytree(dbt_target, tmp_path / "target")
    (target / "catalog.json").write_text('{\n"metadata": ')
    done = tocsin(target)
    assert done.returncode == 1
    assert "catalog.json, line 2" in done.stderr
    assert not Asset.objects.exists()


def test_a_crash_that_left_no_results_is_a_failure(tocsin, tmp_path):
    assert "nothing to report" in tocsin(tmp_path / "target").stderr
    tocsin(tmp_path / "target", "--workflow", "nightly", "--exit-status", 2)
    assert Run.objects.get(status="failed").error.startswith("dbt exited with status 2")


def test_a_stale_source_does_not_hide_a_crash(tocsin, dbt_target, tmp_path):
    target = shutil.copytree(dbt_target, tmp_path / "target")
    (target / "run_results.json").unlink()
    tocsin(target, "--workflow", "nightly", "--exit-status", 2)
    assert Run.objects.get(asset__name="nightly").error.startswith("dbt exited with status 2")


def test_a_later_freshness_check_does_not_double_a_failed_build(tocsin, dbt_target, tmp_path):
    target = shutil.copytree(dbt_target, tmp_path / "target")
    freshness = json.loads((target / "sources.json").read_text())
    freshness["metadata"]["generated_at"] = datetime.now(UTC).isoformat()
    freshness["results"] = [result | {"status": "pass"} for result in freshness["results"]]
    (target / "sources.json").write_text(json.dumps(freshness))
    tocsin(target, "--workflow", "nightly", "--exit-status", 1)
    assert Run.objects.filter(status="failed").count() == 1


def test_the_report_is_kept_while_the_server_is_down(tocsin, dbt_target, tmp_path):
    done = tocsin(dbt_target, url=f"http://127.0.0.1:{free_port()}")
    assert done.returncode == 0
    assert "will be sent next time" in done.stderr
    assert len(list(tmp_path.glob("home/unsent/*/*.report"))) == 1


def test_the_command_loads_no_django():
    code = "import sys, config.client.report_dbt; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_a_project_too_large_for_one_request_sends_its_run_last(monkeypatch):
    monkeypatch.setattr(report_dbt, "LARGEST_BODY", 100)
    events = list(range(100))
    bodies = [json.loads(gzip.decompress(r.body)) for r in report_dbt._requests(["run"], events, {})]
    assert [event for body in bodies for event in body["events"]] == events
    assert [body["runs"] for body in bodies] == [[], [], [], [], ["run"]][-len(bodies) :]


@pytest.mark.django_db
def test_a_bad_run_keeps_the_events_beside_it_out(client):
    body = {
        "runs": [{"workflow": "w", "run_id": "1", "status": "?"}],
        "events": [{"type": "asset", "name": "t"}],
    }
    headers = {"Authorization": f"Bearer {make_token()}"}
    response = client.post("/api/v1/dbt", body, content_type="application/json", headers=headers)
    assert response.json()["detail"][0]["field"] == "runs.0.status"
    assert not Asset.objects.exists()
