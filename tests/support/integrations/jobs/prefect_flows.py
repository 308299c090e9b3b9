from prefect import flow, runtime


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
    flaky()
    broken(return_state=True)
