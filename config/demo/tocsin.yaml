users:
  - {email: ana@example.com, name: Ana, role: operator, timezone: Europe/Rome}
  - {email: ben@example.com, name: Ben, role: operator, timezone: Europe/London}
  - {email: chen@example.com, name: Chen, role: operator, timezone: Europe/Rome}
  - {email: dana@example.com, name: Dana, role: viewer, timezone: America/New_York}

channels:
  - {name: mail, type: email}
  - {name: data-room, type: slack, url: "${DEMO_CHAT_URL}"}
  - {name: analytics-room, type: slack, url: "${DEMO_CHAT_URL}"}
  - {name: playground-room, type: slack, url: "${DEMO_CHAT_URL}", pace: immediate}
  - {name: managers-room, type: slack, url: "${DEMO_CHAT_URL}"}

rotations:
  - name: Data on-call
    timezone: Europe/Rome
    start: "2024-01-01 09:00"
    every: 7d
    people: [ana@example.com, ben@example.com, chen@example.com]

teams:
  - {name: Ingestion, channel: data-room, on_call: Data on-call, members: [ana@example.com, ben@example.com]}
  - {name: Analytics, channel: analytics-room, members: [chen@example.com]}
  - {name: Finance, members: [dana@example.com]}

escalation_policies:
  - {name: Tell the managers, steps: [{after: 3m, channels: [managers-room]}]}

workflows:
  - {name: extract_orders, owners: [Ingestion], tags: [paging], escalation: Tell the managers, alerts: [data-room]}
  - {name: load_orders, owners: [Ingestion], tags: [paging], upstream: [extract_orders], alerts: [data-room]}
  - {name: customer_segments, owners: [Analytics], tags: [paging], upstream: [load_orders], alerts: [data-room]}
  - name: daily_revenue
    owners: [Finance]
    tags: [paging]
    upstream: [load_orders]
    alerts:
      - channel: data-room
      - {channel: mail, recipients: [dana@example.com]}
  - {name: sync_crm, owners: [Ingestion], tags: [paging], alerts: [data-room]}
  - {name: sync_inventory, owners: [Ingestion], alerts: [data-room]}
  - {name: load_payments, owners: [Analytics], alerts: [analytics-room]}
  - {name: refresh_dashboards, owners: [Analytics], alerts: [analytics-room]}
  - {name: export_to_bank, owners: [Finance], schedule: 6h, grace: 30m, alerts: [data-room]}
  - {name: archive_logs}
  - {name: playground, alerts: [playground-room]}

assets:
  - {name: shop.payments, owners: [Analytics], upstream: [{name: load_payments, type: pipeline}]}

rules:
  - name: Page whoever is on call
    sources: [pipeline]
    filters: [{tag: [paging]}]
    triggers: [{pipeline_status: [failed]}]
    destinations: [{on_call: Data on-call}]
  - name: Late or short tables
    sources: [table]
    triggers: [{table_monitors: [stale, volume]}]
    destinations: [{internal: owners}]
  - name: Failed data tests
    sources: [test_case]
    triggers: [{test_case_status: [failed]}]
    destinations: [{internal: teams, teams: [Finance]}]
