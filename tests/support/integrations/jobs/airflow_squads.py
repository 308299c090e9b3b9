from datetime import UTC, datetime

import pendulum
from airflow.sdk import DAG, Asset, task

ORDERS = Asset("s3://shop/orders")


@task(outlets=[ORDERS])
def load():
    raise KeyError("customer_id")


@task
def publish():
    pass


with DAG(
    "orders",
    schedule="30 2 * * *",
    start_date=pendulum.datetime(2024, 1, 1, tz="Asia/Tokyo"),
    catchup=False,
    default_args={"owner": "Sales"},
    tags=["daily"],
    description="Loads yesterday's orders",
):
    load()

with DAG("revenue", schedule=[ORDERS], start_date=datetime(2024, 1, 1, tzinfo=UTC)):
    publish()
