from prefect import flow, runtime
from prefect.events import DeploymentEventTrigger
from prefect.schedules import Cron


@flow(retries=1, retry_delay_seconds=15)
def flaky():
    if runtime.flow_run.run_count == 1:
        raise ConnectionError("the warehouse is waking up")


@flow
def load():
    raise KeyError("customer_id")


@flow(retries=1, retry_delay_seconds=15)
def broken():
    load()


if __name__ == "__main__":
    first = load.to_deployment(
        "eu", schedule=Cron("0 2 * * *", timezone="Asia/Tokyo"), tags=["owner:Finance"]
    )
    after = DeploymentEventTrigger(
        expect={"prefect.flow-run.Completed"},
        match_related={"prefect.resource.id": f"prefect.deployment.{first.apply()}"},
    )
    load.to_deployment("report", interval=5400, paused=True, triggers=[after]).apply()
    flaky()
    broken(return_state=True)
