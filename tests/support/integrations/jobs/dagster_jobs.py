import time

from dagster import Definitions, ScheduleDefinition, asset, define_asset_job, job, op

RETRY_ONCE = {"dagster/max_retries": "1"}


@op
def load():
    raise KeyError("customer_id")


@op
def load_on_second_try(context):
    if not context.run.parent_run_id:
        raise ConnectionError("the warehouse is waking up")
    time.sleep(15)


@job(tags=RETRY_ONCE)
def flaky():
    load_on_second_try()


@job(tags=RETRY_ONCE)
def broken():
    load()


@asset(owners=["team:sales"])
def users():
    pass


@asset(deps=[users], owners=["team:finance"], description="What was sold")
def orders():
    raise KeyError("customer_id")


@asset(deps=[orders])
def revenue():
    pass


marts = define_asset_job("marts", [users, orders, revenue])
nightly = ScheduleDefinition(
    job=marts, cron_schedule=["0 2 * * *", "0 4 * * 1"], execution_timezone="Asia/Tokyo", owners=["team:data"]
)
defs = Definitions(assets=[users, orders, revenue], jobs=[flaky, broken, marts], schedules=[nightly])
