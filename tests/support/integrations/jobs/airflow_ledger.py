from datetime import UTC, datetime

from airflow.sdk import DAG, task


@task
def publish():
    pass


with DAG(
    "ledger",
    schedule="* * * * *",
    start_date=datetime(2024, 1, 1, tzinfo=UTC),
    catchup=False,
    default_args={"owner": "Finance"},
):
    publish()
