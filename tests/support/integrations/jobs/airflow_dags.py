from datetime import timedelta

import pendulum

try:
    from airflow.sdk import DAG, task
except ImportError:
    from airflow import DAG
    from airflow.decorators import task

RETRY_ONCE = {"retries": 1, "retry_delay": timedelta(seconds=15)}


@task
def load():
    raise KeyError("customer_id")


@task
def load_on_second_try(ti=None):
    if ti.try_number == 1:
        raise ConnectionError("the warehouse is waking up")


@task
def publish():
    pass


with DAG("flaky", schedule=None, default_args=RETRY_ONCE):
    load_on_second_try()

with DAG("broken", schedule=None, default_args=RETRY_ONCE):
    load() >> publish()

with DAG(
    "resting",
    schedule="30 2 * * *",
    start_date=pendulum.datetime(2024, 1, 1, tz="UTC"),
    is_paused_upon_creation=True,
    default_args={"owner": "Sales"},
):
    publish()

with DAG("masked", schedule=None):
    load() >> publish.override(trigger_rule="all_done")()
