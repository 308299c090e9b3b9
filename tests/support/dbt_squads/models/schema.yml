groups:
  - name: fin
    owner: {name: Finance, email: money@example.com}

sources:
  - name: bank
    config:
      meta: {owner: fin, channel: bank, runbook: Call the bank.}
    tables:
      - name: statements
        config:
          meta: {channel: statements, severity: P1}

models:
  - name: ledger # broken
    description: One row for each entry.
    config:
      group: fin
      meta:
        runbook: https://wiki.example.com/ledger
        severity: Warn
        description: The close depends on it.
  - name: visits # both tests fail
    config:
      meta: {owner: '["@ana", "@dan"]', severity: warning}
    columns:
      - name: id
        data_tests: [not_null]
      - name: page
        data_tests:
          - not_null:
              config:
                meta:
                  description: Pages go missing when the tracker is old.
                  channel: tracking
                  subscribers: [eve@example.com]
                  severity: info

exposures:
  - name: board
    label: Board report
    type: dashboard
    url: https://bi.example.com/board
    owner: {name: Leadership, email: cfo@example.com}
    depends_on: ["ref('revenue')"]
