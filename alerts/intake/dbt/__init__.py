"""dbt's artifacts and dbt Cloud's webhook.

`cloud`, `exposures` and `withdrawals` run on the server. The rest runs in the client, without Django.
"""
