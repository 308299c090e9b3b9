name: shop
profile: shop
on-run-start: ["{{ load_raw_tables() }}"]
flags:
  send_anonymous_usage_stats: false
  source_freshness_run_project_hooks: true
models:
  shop:
    +materialized: table
