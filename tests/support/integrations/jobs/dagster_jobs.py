import time

from dagster import Definitions, job, op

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


defs = Definitions(jobs=[flaky, broken])
