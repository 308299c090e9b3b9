from tests.support.integrations.programs import JOBS, Program
from tests.support.programs import free_port

LOGIN = "tocsin:a password for this test"


def test_prefect(scene, tmp_path):
    url = f"http://127.0.0.1:{(port := free_port())}/api"
    with Program(
        "prefect",
        ["prefect==3.10.0"],
        tmp_path / "prefect",
        PREFECT_API_URL=url,
        PREFECT_API_AUTH_STRING=LOGIN,
        PREFECT_SERVER_API_AUTH_STRING=LOGIN,
        PREFECT_SERVER_API_DEFAULT_LIMIT=2,  # so that a poll has to page
        PREFECT_SERVER_CSRF_PROTECTION_ENABLED=True,
        PREFECT_SERVER_ANALYTICS_ENABLED=False,
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=False,
        PREFECT_SERVER_UI_ENABLED=False,
    ) as program:
        program.start("prefect", "server", "start", "--host", "127.0.0.1", "--port", port)
        program.wait_for(f"{url}/health")
        scene.watch(name="prefect", type="prefect", url=url, login=LOGIN)
        assert "Prefect shows 0 flow runs" in scene.probe()

        program.start("python", JOBS / "prefect_flows.py")
        scene.assert_one_alert("prefect")
        catalog = scene.catalog()
        assert catalog["load/eu"] == (["Finance"], None, ("0 2 * * *", "Asia/Tokyo", False))
        assert catalog["load/report"] == ([], "load/eu", ("every 1h 30m", "UTC", True))
