users:
  - {email: on-call@example.com, name: On call, role: operator, timezone: Europe/Rome}
  - {email: finance@example.com, name: Finance, role: viewer, timezone: America/New_York}

channels:
  - {name: mail, type: email}
  - {name: data-room, type: slack, url: "${DEMO_CHAT_URL}"}
  - {name: playground-room, type: slack, url: "${DEMO_CHAT_URL}", pace: immediate}
  - {name: managers-room, type: slack, url: "${DEMO_CHAT_URL}"}

escalation_policies:
  - {name: Tell the managers, steps: [{after: 3m, channels: [managers-room]}]}

workflows:
  - name: extract_orders
    owners: [on-call@example.com]
    escalation: Tell the managers
    alerts: &on-call
      - channel: data-room
      - {channel: mail, recipients: [on-call@example.com]}
  - {name: load_orders, upstream: [extract_orders], alerts: *on-call}
  - {name: customer_segments, upstream: [load_orders], alerts: *on-call}
  - name: daily_revenue
    upstream: [load_orders]
    owners: [finance@example.com]
    alerts:
      - channel: data-room
      - {channel: mail, recipients: [on-call@example.com, finance@example.com]}
  - {name: sync_crm, alerts: *on-call}
  - {name: sync_inventory, owners: [on-call@example.com], alerts: [channel: data-room]}
  - {name: refresh_dashboards, alerts: [channel: data-room]}
  - {name: archive_logs}
  - {name: playground, alerts: [channel: playground-room]}

rules:
  - name: Failed data tests
    sources: [test_case]
    triggers: [{test_case_status: [failed]}]
    destinations: [{emails: [finance@example.com]}]
