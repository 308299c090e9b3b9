channels:
  - {name: pager, type: pagerduty, url: "${RECEIVER}/pager", routing_key: "${ROUTING_KEY}"}
  - {name: lead, type: pagerduty, url: "${RECEIVER}/lead", routing_key: "${ROUTING_KEY}"}
  - {name: down, type: pagerduty, url: "${RECEIVER}/down", routing_key: "${ROUTING_KEY}"}
  - {name: room, type: slack, url: "${RECEIVER}/room", pace: immediate}

escalation_policies:
  - {name: Lead, steps: [{after: 1m, channels: [lead]}]}

workflows:
  - {name: stuck, alerts: [pager, room], escalation: Lead}
  - {name: taken, alerts: [pager]}
  - {name: extract, alerts: [pager]}
  - {name: load, alerts: [pager], upstream: [extract]}
  - {name: unpaged, alerts: [down]}
  - {name: summarised, alerts: [room], summarise_repeats: 1h}
