groups:
  - name: finance
    owner: {name: Finance, email: finance@example.com}

sources:
  - name: raw
    config:
      loaded_at_field: loaded_at
      freshness:
        error_after: {count: 2, period: day}
    tables:
      - name: orders # stale
      - name: customers

models:
  - name: orders # three tests fail
    description: One row for each order.
    config:
      tags: [gold]
      meta: {owner: ana@example.com, domain: sales}
    columns:
      - name: id
        data_tests: [not_null, unique]
      - name: customer_id
        data_tests: [not_null]
      - name: status
        data_tests:
          - accepted_values:
              arguments: {values: [paid]}
  - name: customers # one test warns
    columns:
      - name: email
        data_tests:
          - not_null:
              config: {severity: warn}
  - name: payments # broken
    config: {group: finance}
  - name: revenue # skipped, with its test
    columns:
      - name: payments
        data_tests: [not_null]

exposures:
  - name: board_report
    type: dashboard
    owner: {email: cfo@example.com}
    depends_on: ["ref('revenue')"]
