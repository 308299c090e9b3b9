"""The Workflows page, a workflow's own page and the alert editor."""
