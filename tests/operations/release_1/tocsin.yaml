quiet_hours:
  - name: backups
    start: "03:00"
    end: "03:30"
    everyone: true
  - name: nights
    start: "22:00"
    end: "07:00"
    timezone: Europe/Rome
  - name: weekend
    start: "18:00"
    end: "08:00"
    days: [fri]
    end_day: mon
    allow_critical: true

users:
  - email: ana@example.com
    name: Ana
    role: operator
    timezone: Europe/Rome
  - email: bo@example.com
    permissions: [acknowledge_alerts]
    quiet_hours: [weekend]
  - email: root@example.com
    role: admin

channels:
  - name: bot
    type: slack_bot
    url: "http://127.0.0.1:18301/bot"
    token: "${CHANNEL_BOT_TOKEN}"
    channel: C01
    pace: immediate
  - name: cards
    type: teams
    url: "${CHANNEL_CARDS_URL}"
    active: false
  - name: checked
    type: webhook
    url: "${CHANNEL_CHECKED_URL}"
    secret: "${CHANNEL_CHECKED_SECRET:-}"
  - name: daily
    type: discord
    url: "${CHANNEL_DAILY_URL}"
    pace: digest
    digest_time: "07:30"
    digest_timezone: Europe/Rome
  - name: flaky
    type: webhook
    url: "${CHANNEL_FLAKY_URL}"
    secret: "${CHANNEL_FLAKY_SECRET:-}"
    pace: immediate
  - name: gone
    type: webhook
    url: "${CHANNEL_GONE_URL}"
    secret: "${CHANNEL_GONE_SECRET:-}"
    pace: immediate
  - name: lead
    type: webhook
    url: "${CHANNEL_LEAD_URL}"
    secret: "${CHANNEL_LEAD_SECRET:-}"
    pace: immediate
  - name: mail
    type: email
    pace: immediate
    quiet_hours: [nights]
  - name: pager
    type: pagerduty
    url: "http://127.0.0.1:18301/pager"
    routing_key: "${CHANNEL_PAGER_ROUTING_KEY}"
  - name: push
    type: apprise
    url: "${CHANNEL_PUSH_URL}"
    pace: immediate
  - name: room
    type: slack
    url: "${CHANNEL_ROOM_URL}"
    quiet_hours: [nights]
  - name: slow
    type: webhook
    url: "${CHANNEL_SLOW_URL}"
    secret: "${CHANNEL_SLOW_SECRET:-}"
    read_timeout: 1
    pace: immediate
  - name: space
    type: google_chat
    url: "${CHANNEL_SPACE_URL}"
  - name: tickets
    type: webhook
    url: "${CHANNEL_TICKETS_URL}"
    headers:
      Authorization: "${CHANNEL_TICKETS_AUTHORIZATION}"
    secret: "${CHANNEL_TICKETS_SECRET:-}"
    pace: immediate
    send_recovery: true

mutes:
  - name: migration
    reason: Warehouse move
    assets: ["muted_*"]
    start: "2027-01-03T20:00:00Z"
    end: "2027-01-04T06:00:00Z"
  - name: vacuum
    reason: Weekly vacuum
    tags: [vacuumed]
    start: "2026-12-31T23:00:00Z"
    end: "2027-06-30T22:00:00Z"
    repeat:
      start: "01:00"
      end: "05:00"
      days: [sun]
    timezone: Europe/Rome

sources:
  - name: airflow-prod
    type: airflow
    url: "http://127.0.0.1:18301/airflow"
    token: "${SOURCE_AIRFLOW_PROD_TOKEN}"
    active: false
  - name: warehouse
    type: postgresql
    host: "127.0.0.1"
    port: 18302
    database: shop
    username: tocsin
    password: "${SOURCE_WAREHOUSE_PASSWORD}"
    active: false

smart_alerts:
  sensitivity: low
  drift_percent: 2.5

teams:
  - name: Finance
    channel: space
    members: [ana@example.com]
  - name: Platform
    members: [bo@example.com]

escalation_policies:
  - name: On call
    remind_every: "30m"
    reminders: 2
    steps:
      - after: "1h"
        teams: [Finance]
      - after: "4h"
        channels: [lead]
        roles: [admins]

workflows:
  - name: abandoned_job
    alerts:
      - channel: gone
  - name: acknowledged_job
    alerts:
      - channel: room
  - name: daily
    source: airflow-prod
    type: ingestion_pipeline
    link: "https://airflow.example.com/dags/daily"
    followers: [bo@example.com]
    upstream:
      - name: shop.orders
        type: table
  - name: digest_job
    alerts:
      - channel: daily
  - name: doubted_job
    alerts:
      - channel: slow
  - name: escalating_job
    alerts:
      - channel: pager
      - channel: tickets
    escalation: On call
  - name: fin_ledger
    source: default
    tags: [gold]
    owners: [ana@example.com, Finance]
  - name: held_job
    domain: Finance
    tags: [warehouse, "übergröße"]
    owners: [ana@example.com]
    alerts:
      - channel: mail
        recipients: [ana@example.com]
      - channel: room
  - name: kept_job
    alerts:
      - channel: checked
  - name: lineage_dag
    source: prod
    upstream:
      - name: shop.raw
        type: table
  - name: muted_job
    alerts:
      - channel: tickets
  - name: orders_cdc
    alerts:
      - channel: tickets
    smart_alerts:
      drift_percent: 5
      stall_enabled: false
      monitored_entities: [invoices]
  - name: patient_job
    alerts:
      - channel: tickets
    alert_after_failures: 2
  - name: recovered_job
    upstream: [held_job]
    alerts:
      - channel: bot
      - channel: pager
      - channel: push
      - channel: tickets
  - name: repeating_job
    alerts:
      - channel: tickets
    summarise_repeats: "1d"
  - name: retried_job
    alerts:
      - channel: cards
      - channel: flaky
  - name: scheduled_job
    alerts:
      - channel: tickets
    schedule: "0 2 * * 0"
    timezone: Europe/Rome
    grace: "20m"
    longest_duration: "1h 30m"
    shortest_duration: "30s"
  - name: shop
    source: dbt
    upstream:
      - name: warehouse.raw.customers
        type: table
      - name: warehouse.raw.orders
        type: table
  - name: waiting_job
    alerts:
      - channel: checked

services:
  - name: data-platform
    owners: [ana@example.com]
    alerts:
      - channel: pager

templates:
  - name: Brief
    description: For tickets
    subject: "{{entity.name}} failed"
    body: "{{alert.summary}}"

rules:
  - name: Failed tests
    description: Of any table.
    sources: [table, test_case]
    triggers:
      - schema_changes: []
      - test_case_status: [failed]
    destinations:
      - internal: teams
        teams: [Platform]
      - emails: [desk@example.com]
    read_timeout: 2.5
    template:
      subject: "{{entity.name}} needs a look"
      body: "See {{buildEntityUrl entity}}"
  - name: Ledger failures
    sources: [pipeline]
    filters:
      - name: ["fin_*"]
      - name: ["fin_tmp_*"]
        include: false
    triggers:
      - pipeline_status: [failed]
    destinations:
      - channel: tickets
      - internal: owners
        downstream: 2
      - internal: assignees
    template: Brief
