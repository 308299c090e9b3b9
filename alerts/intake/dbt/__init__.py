"""dbt's artifacts and dbt Cloud's webhook. The client runs all but `api` and `cloud`, without Django."""
