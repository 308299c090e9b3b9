"""The pages of rules, and the Executions page."""
