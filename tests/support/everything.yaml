users:
  - {email: ana@example.com, name: Ana, slack_id: U012ABCDEF, discord_id: "123456789012345678", role: operator, timezone: Europe/Rome}
  - email: bo@example.com
    role: viewer
    permissions: [acknowledge_alerts]
    quiet_hours: weekend
    contact_methods:
      - {type: email, after: 10m, severities: [warning, critical]}
quiet_hours:
  - {name: nights, start: "22:00", end: "07:00", timezone: Europe/Rome}
  - name: weekend
    days: [fri]
    start: "18:00"
    end: "08:00"
    end_day: mon
    holidays: [IT, "2027-12-24"]
    allow_critical: true
  - {name: backups, start: "03:00", end: "03:30", everyone: true}
channels:
  - {name: mail, type: email}
  - {name: data-room, type: slack, url: "${SLACK_URL}", quiet_hours: nights, mention: [owners, assignee]}
  - name: tickets
    type: webhook
    url: https://example.com/in
    headers: {Authorization: "${TICKETS}"}
    read_timeout: 20
    pace: immediate
    send_recovery: true
    fallback: true
  - {name: pager, type: pagerduty, routing_key: "${PAGER_KEY}", signing_secret: "${PAGER_KEY}"}
  - {name: old-room, type: discord, url: "${DISCORD_URL}", active: false, pace: digest, digest_time: "07:30", digest_timezone: Europe/Rome}
assets:
  - name: shop.orders
    freshness: 1d 2h
    min_rows: 1
    watch_metrics: ["*.null_count"]
    holidays: [IT]
    timezone: Europe/Rome
mutes:
  - name: migration
    assets: ["load_*"]
    start: "2027-01-09T20:00:00Z"
    end: "2027-01-10T06:00:00Z"
    reason: Warehouse move
    skip_runs: true
  - name: vacuum
    tags: [warehouse]
    start: "2027-01-01 00:00"
    end: "2027-07-01 00:00"
    timezone: Europe/Rome
    repeat: {days: [sun], start: "01:00", end: "05:00"}
    reason: Weekly vacuum
smart_alerts:
  sensitivity: low
  drift_percent: 2.5
  seasonal_enabled: true
  seasonal_timezone: Europe/Rome
workflows:
  - name: load_orders
    schedule: "0 2 * * *"
    timezone: Europe/Rome
    holidays: [US-CA]
    grace: 20m
    escalation: On call
    alert_after_failures: 2
    summarise_repeats: 4h
    longest_duration: 1h 30m
    shortest_duration: 30s
    smart_alerts: {stall_enabled: false, drift_percent: 5, monitored_entities: [invoices, "orders_*"]}
    owners: [ana@example.com]
    upstream: [extract_orders]
    alerts:
      - channel: data-room
      - {channel: mail, recipients: [ana@example.com]}
  - name: daily
    source: airflow-prod
    type: ingestion_pipeline
    domain: Finance
    tags: [warehouse]
    followers: [bo@example.com]
    link: https://airflow.example.com/dags/daily
    upstream: [{name: shop.orders, type: table}]
    alerts: [pager]
rotations:
  - name: Data
    timezone: Europe/Rome
    start: "2027-01-04 09:00"
    every: 7d
    people: [ana@example.com, bo@example.com]
    layers:
      - {people: [bo@example.com], timezone: Asia/Tokyo, every: 1d, hours: 09:00-17:00, days: [mon, tue], holidays: [JP]}
    overrides: [{person: bo@example.com, instead_of: ana@example.com, start: "2027-01-09 08:00", end: "2027-01-10T08:00:00Z"}]
teams:
  - {name: Finance, slack_id: S012ABCDEF, channel: data-room, on_call: Data, members: [ana@example.com]}
escalation_policies:
  - name: On call
    remind_every: 30m
    reminders: 2
    steps: [{after: 1h, teams: [Finance], users: [ana@example.com]}, {after: 2h, channels: [pager], roles: [admins], next_on_call: [Data]}]
rules:
  - name: Ledger failures
    escalation: On call
    sources: [pipeline]
    filters: [{name: ["fin_*"]}, {name: ["fin_tmp_*"], include: false}]
    triggers: [{pipeline_status: [failed]}]
    destinations: [{channel: tickets}, {internal: owners, downstream: 2}, {on_call: Data}]
    template: {subject: "{{entity.name}} failed", body: "See {{buildEntityUrl entity}}"}
  - name: Gold tables
    description: Anything that people do to them.
    sources: [table, test_case]
    filters: [{tag: [gold]}, {bot: true, include: false}]
    triggers: [metric_updates, {test_case_status: [failed]}]
    destinations:
      - {internal: teams, teams: [Finance]}
      - {internal: users, users: [bo@example.com]}
      - {internal: followers, downstream: all}
      - {channel: mail, recipients: [audit@example.com]}
      - {emails: [desk@example.com]}
    read_timeout: 2.5
sources:
  - {name: airflow-prod, type: airflow, url: "https://airflow.example.com", token: "${TICKETS}", every_minutes: 2}
  - {name: warehouse, type: postgresql, host: db.example.com, database: shop, username: tocsin, port: 6543}
services:
  - {name: data-platform, owners: [ana@example.com], alerts: [pager]}
templates:
  - {name: Brief, description: For the on-call room, subject: "{{entity.name}} failed", body: "{{alert.summary}}"}
weekly_reports:
  - {name: Data week, channel: mail, users: [bo@example.com], day: fri, at: "16:30", timezone: Europe/Rome}
