import shutil

from tests.support.integrations.programs import JOBS, Program
from tests.support.programs import free_port

SETTINGS = """
telemetry: {enabled: false}
run_retries: {enabled: true}
code_servers: {local_startup_timeout: 600}
"""
LAUNCH = """mutation($job: String!) {
  launchRun(executionParams: {
    selector: {repositoryLocationName: "dagster_jobs.py", repositoryName: "__repository__", jobName: $job}
  }) { __typename }
}"""


def test_dagster(scene, tmp_path):
    url = f"http://127.0.0.1:{(port := free_port())}"
    home = tmp_path / "dagster"
    packages = [f"{name}==1.13.33" for name in ("dagster", "dagster-graphql", "dagster-webserver")]
    with Program("dagster", packages, home, DAGSTER_HOME=home, DAGSTER_DISABLE_TELEMETRY=1) as program:
        (home / "dagster.yaml").write_text(SETTINGS)
        shutil.copy(JOBS / "dagster_jobs.py", home)
        program.start("dagster-webserver", "--host", "127.0.0.1", "--port", port, "-f", "dagster_jobs.py")
        program.wait_for(f"{url}/server_info")
        program.start("dagster-daemon", "run", "-f", "dagster_jobs.py")
        scene.watch(name="dagster", type="dagster", url=url)
        assert "Dagster shows 0 runs. It defines 3 jobs." in scene.probe()

        for job in ("flaky", "broken"):
            answer = program.call(f"{url}/graphql", {"query": LAUNCH, "variables": {"job": job}})
            assert answer["data"]["launchRun"]["__typename"] == "LaunchRunSuccess"
        alert = scene.assert_one_alert("dagster")

        assert alert["run"]["error"].startswith("Step load failed\nTraceback")
        tries = [(run["status"], run["will_retry"]) for run in scene.runs("flaky", "dagster")]
        assert tries == [("successful", False), ("failed", True)]

        catalog = scene.catalog()
        assert catalog["marts"] == (["data"], None, ("0 2 * * *", "Asia/Tokyo", True))
        assert catalog["orders"] == (["finance"], "users", None)
        program.call(f"{url}/graphql", {"query": LAUNCH, "variables": {"job": "marts"}})
        steps = scene.wait_for(scene.steps, "the steps of marts")
        assert steps >= {("orders", "failed"), ("revenue", "skipped")}
        assert ("users", "failed") not in steps
