"""For each tool that reports by itself, what to paste into it."""

import json
import shlex
from collections.abc import Callable
from typing import NamedTuple

from alerts.accounts.roles import Role
from alerts.web.workflows.views.checklist import first_command


class Guide(NamedTuple):
    label: str
    description: str
    instruction: str
    settings: Callable[[str, str], str]  # from Tocsin's address and a token
    # For a tool that takes no token: how the names of its sources start.
    source: str = ""
    uses_client: bool = False
    role: Role = Role.REPORTER


def _exports(**variables: str) -> str:
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())


def _command(url: str, token: str) -> str:
    return _exports(TOCSIN_URL=url, TOCSIN_TOKEN=token) + "tocsin run hello_tocsin -- echo hello"


def _ping(url: str, token: str) -> str:
    return f"echo hello; curl -fsS -m 10 --retry 3 -o /dev/null {url}/ping/{token}/hello_tocsin/$?"


def _dbt(url: str, token: str) -> str:
    return _exports(TOCSIN_URL=url, TOCSIN_TOKEN=token) + (
        "rm -f target/run_results.json\n"
        "status=0; dbt build || status=$?\n"
        "tocsin report_dbt target --exit-status $status"
    )


def _airflow(url: str, token: str) -> str:
    # With the slash, the client keeps a path that the address may have.
    transport = {"type": "http", "url": f"{url}/", "auth": {"type": "api_key", "apiKey": token}}
    return _exports(
        AIRFLOW__OPENLINEAGE__TRANSPORT=json.dumps(transport), AIRFLOW__OPENLINEAGE__NAMESPACE="airflow-prod"
    )


def _openlineage(url: str, token: str) -> str:
    return _exports(OPENLINEAGE_URL=f"{url}/", OPENLINEAGE_API_KEY=token)


def _spark(url: str, token: str) -> str:
    return (
        "spark.extraListeners io.openlineage.spark.agent.OpenLineageSparkListener\n"
        "spark.openlineage.namespace spark-prod\n"
        "spark.openlineage.transport.type http\n"
        f"spark.openlineage.transport.url {url}/api/v1/lineage\n"
        "spark.openlineage.transport.auth.type api_key\n"
        f"spark.openlineage.transport.auth.apiKey {token}"
    )


def alertmanager_settings(url: str, token: str) -> str:
    return (
        "receivers:\n"
        "  - name: tocsin\n"
        "    webhook_configs:\n"
        f"      - url: {url}/api/v1/alertmanager\n"
        "        send_resolved: true\n"
        "        http_config:\n"
        "          authorization:\n"
        f"            credentials: {token}\n"
    )


GUIDES = {
    "command": Guide(
        "Cron or any command",
        "Wrap a command, and its start, end and last error lines are reported.",
        "Install the client where the job runs, and put “tocsin run NAME --” before its command.",
        _command,
        uses_client=True,
    ),
    "ping": Guide(
        "Ping URL",
        "Add curl to the end of a cron line, with nothing to install. Healthchecks' clients work too.",
        "Put your command in place of “echo hello”, and its name in place of “hello_tocsin”. "
        "The first ping lists the workflow; give it a schedule to hear when it does not run.",
        _ping,
        role=Role.PING,
    ),
    "dbt": Guide(
        "dbt Core",
        "Models, tests, freshness, lineage and owners, from dbt's artifacts.",
        "Install the client where dbt runs, and report after each invocation, whether or not it succeeded.",
        _dbt,
        uses_client=True,
    ),
    "dbt-cloud": Guide(
        "dbt Cloud",
        "Job runs, through its webhook.",
        "In dbt Cloud, open Account settings, then Webhooks, and create one for all run events with this "
        "endpoint. Put the secret that it shows into TOCSIN_DBT_CLOUD_SECRETS, and restart Tocsin.",
        lambda url, _: f"{url}/api/v1/dbt-cloud",
        source="dbt-cloud",
    ),
    "airflow-openlineage": Guide(
        "Airflow with OpenLineage",
        "DAG runs as they happen, with lineage, schemas and owners.",
        "Install apache-airflow-providers-openlineage, set these for every Airflow process, and restart. "
        "Give each installation a namespace of its own.",
        _airflow,
    ),
    "spark": Guide(
        "Spark",
        "Applications, with their tables and row counts, through OpenLineage.",
        "Add the package io.openlineage:openlineage-spark for your Scala version, and put these in "
        "spark-defaults.conf.",
        _spark,
    ),
    "openlineage": Guide(
        "OpenLineage",
        "dbt-ol, and anything else that uses the Python client.",
        "Set these where the client runs.",
        _openlineage,
    ),
    "alertmanager": Guide(
        "Alertmanager",
        "Infrastructure alerts, in the same inbox and under the same quiet hours.",
        "Add this receiver to alertmanager.yml, route alerts to it, and reload. It becomes a service of the "
        "same name, on whose page you pick the channels.",
        alertmanager_settings,
    ),
    "http": Guide(
        "HTTP API",
        "Runs, test results, schemas and metrics from your own code.",
        "This reports one failed run. /api/v1/docs describes every route.",
        lambda _, token: first_command(token),
    ),
}
