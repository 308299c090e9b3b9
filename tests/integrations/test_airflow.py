import json
import shutil

from tests.support.integrations.programs import JOBS, PATIENCE, Program
from tests.support.programs import free_port, wait_until

PASSWORD = "a password for this test"
AIRFLOW_3 = ["apache-airflow==3.4.1", "apache-airflow-providers-openlineage==2.20.3"]
RUN_ID = "manual__2027-01-02T02:00:00+00:00"


def airflow(name, packages, home, dags=("airflow_dags.py",), **settings):
    environment = {f"AIRFLOW__{key.upper()}": value for key, value in settings.items()}
    program = Program(
        name,
        packages,
        home,
        AIRFLOW_HOME=home,
        AIRFLOW__CORE__LOAD_EXAMPLES=False,
        AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION=False,
        AIRFLOW__CORE__PARALLELISM=2,
        AIRFLOW__CORE__HOSTNAME_CALLABLE="socket.gethostname",
        AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT=300,
        SCARF_ANALYTICS="false",
        **environment,
    )
    (home / "dags").mkdir()
    for file in dags:
        shutil.copy(JOBS / file, home / "dags")
    program.run("airflow", "db", "migrate")
    program.run("airflow", "dags", "reserialize")
    return program


def run_the_dags(scene, program, api, trigger):
    wait_until(lambda: program.call(f"{api}/dags")["total_entries"] == 4, "the DAGs", PATIENCE)
    for dag in ("flaky", "broken"):
        program.call(f"{api}/dags/{dag}/dagRuns", {"dag_run_id": RUN_ID, **trigger})
    alert = scene.assert_one_alert("polled")
    assert alert["run"]["error"].startswith("Task load failed\nTraceback")
    assert scene.catalog()["resting"] == (["Sales"], None, ("30 2 * * *", "UTC", True))


def clear_and_mask(scene, program, api, trigger):
    """A cleared run that fails again is a new failure, and so is one that a clean-up task hides."""
    program.call(f"{api}/dags/broken/dagRuns/{RUN_ID}/clear", {"dry_run": False})
    program.call(f"{api}/dags/masked/dagRuns", {"dag_run_id": RUN_ID, **trigger})
    scene.wait_for(lambda: len(scene.alerts("polled")) >= 3, "two more alerts")
    scene.settle()
    assert sorted(
        (alert["title"], alert["run"]["attempt"], alert["summary"]) for alert in scene.alerts("polled")
    ) == [
        ("broken failed", 1, "KeyError: 'customer_id'"),
        ("broken failed", 2, "KeyError: 'customer_id'"),
        ("masked succeeded only in part", 1, "KeyError: 'customer_id'"),
    ]


def test_airflow_3_polled_and_through_openlineage(scene, tmp_path):
    url = f"http://127.0.0.1:{(port := free_port())}"
    (passwords := tmp_path / "passwords.json").write_text(json.dumps({"admin": PASSWORD, "tocsin": PASSWORD}))
    auth = {"type": "api_key", "apiKey": scene.tocsin.environment["TOCSIN_TOKEN"]}
    with airflow(
        "airflow3",
        AIRFLOW_3,
        tmp_path / "airflow",
        core__simple_auth_manager_users="admin:admin,tocsin:viewer",
        core__simple_auth_manager_passwords_file=passwords,
        core__execution_api_server_url=f"{url}/execution/",
        api__base_url=url,
        workers__execution_api_timeout=60,
        openlineage__transport=json.dumps({"type": "http", "url": scene.tocsin.url, "auth": auth}),
        openlineage__namespace="lineage",
        openlineage__execution_timeout=120,
    ) as program:
        program.start("airflow", "api-server", "--host", "127.0.0.1", "--port", port)
        program.wait_for(f"{url}/api/v2/version")
        program.start("airflow", "scheduler", "--skip-serve-logs")  # the log server listens everywhere
        login = program.call(f"{url}/auth/token", {"username": "admin", "password": PASSWORD})
        program.session.headers["Authorization"] = f"Bearer {login['access_token']}"
        scene.watch(name="polled", type="airflow", url=url, username="tocsin", password=PASSWORD)
        assert "Airflow 3 shows this user 0 DAG runs" in scene.probe()

        run_the_dags(scene, program, f"{url}/api/v2", {"logical_date": None})
        scene.assert_one_alert("lineage")
        clear_and_mask(scene, program, f"{url}/api/v2", {"logical_date": None})


def test_airflow_2_polled(scene, tmp_path):
    url = f"http://127.0.0.1:{(port := free_port())}"
    with airflow(
        "airflow2",
        ["apache-airflow==2.11.0"],
        tmp_path / "airflow",
        api__auth_backends="airflow.api.auth.backend.basic_auth",
        webserver__web_server_master_timeout=PATIENCE,
        webserver__web_server_worker_timeout=PATIENCE,
    ) as program:
        program.run("airflow", "sync-perm")  # which creates the role Viewer
        for name, role in (("admin", "Admin"), ("tocsin", "Viewer")):
            person = ["-f", name, "-l", name, "-e", f"{name}@example.com"]
            program.run("airflow", "users", "create", "-u", name, "-r", role, "-p", PASSWORD, *person)
        program.start("airflow", "webserver", "--hostname", "127.0.0.1", "--port", port, "--workers", 1)
        program.wait_for(f"{url}/api/v1/version")
        program.start("airflow", "scheduler", "--skip-serve-logs")
        program.session.auth = ("admin", PASSWORD)
        scene.watch(name="polled", type="airflow", url=url, username="tocsin", password=PASSWORD)
        assert "Airflow 2 shows this user 0 DAG runs" in scene.probe()

        run_the_dags(scene, program, f"{url}/api/v1", {})
        clear_and_mask(scene, program, f"{url}/api/v1", {})


def test_owners_hear_and_a_dag_that_never_starts_is_noticed_without_a_workflows_section(scene, tmp_path):
    url = f"http://127.0.0.1:{(port := free_port())}"
    (passwords := tmp_path / "passwords.json").write_text(json.dumps({"tocsin": PASSWORD}))
    with airflow(
        "airflow3",
        AIRFLOW_3,
        tmp_path / "airflow",
        dags=("airflow_squads.py", "airflow_ledger.py"),
        core__simple_auth_manager_users="tocsin:viewer",
        core__simple_auth_manager_passwords_file=passwords,
        core__execution_api_server_url=f"{url}/execution/",
        api__base_url=url,
        workers__execution_api_timeout=60,
    ) as program:
        # A typo keeps Airflow from starting `ledger`, and makes it hide the DAG as if it were deleted.
        ledger = program.home / "dags" / "airflow_ledger.py"
        ledger.write_text(f"{ledger.read_text()}publsh()")
        program.run("airflow", "dags", "reserialize")

        program.start("airflow", "api-server", "--host", "127.0.0.1", "--port", port)
        program.wait_for(f"{url}/api/v2/version")
        teams = ("Sales", "Finance")
        login = {"url": url, "username": "tocsin", "password": PASSWORD, "token": "one-that-has-run-out"}
        configuration = {
            "channels": [
                {"name": team, "type": "webhook", "url": scene.receiver.url(team), "pace": "immediate"}
                for team in teams
            ],
            "teams": [{"name": team, "channel": team} for team in teams],
            "sources": [{"name": "prod", "type": "airflow", "expect_schedules": True, **login}],
            "rules": [
                {
                    "name": "Owners",
                    "sources": ["pipeline"],
                    "triggers": [{"pipeline_status": ["failed"]}, {"run_expectations": ["missed"]}],
                    "destinations": [{"internal": "owners"}],
                }
            ],
        }
        scene.tocsin.apply(json.dumps(configuration))
        scene.wait_for(lambda: "ledger" in scene.catalog(), "the DAGs")
        assert scene.catalog() == {
            "orders": (["Sales"], None, ("30 2 * * *", "Etc/GMT-9", False)),
            "revenue": ([], "orders", None),
            "ledger": (["Finance"], None, ("* * * * *", "UTC", False)),
        }

        scene.shorten_grace()
        program.start("airflow", "scheduler", "--skip-serve-logs")  # which runs `orders` for last night
        scene.wait_for(lambda: len(scene.receiver.requests) >= 2, "two messages")
        scene.settle()
        assert sorted(
            (request.path, alert["title"])
            for request in scene.receiver.requests
            for alert in request.json["data"]["alerts"]
        ) == [("/Finance", "ledger did not start"), ("/Sales", "orders failed")]
