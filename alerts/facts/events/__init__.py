"""Facts about data: test results, suite runs, schemas, table metrics and contract statuses."""
