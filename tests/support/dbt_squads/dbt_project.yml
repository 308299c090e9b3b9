name: squads
profile: shop
flags:
  send_anonymous_usage_stats: false
models:
  squads:
    +materialized: table
    visits:
      +meta:
        alerts_config: {subscribers: "@ben, cat@example.com", channel: "#Growth"}
