"""Django imports this module, and with it each topic's admin."""

import alerts.web.accounts.admin.audit
import alerts.web.accounts.admin.tokens
import alerts.web.accounts.admin.users
import alerts.web.alerts.admin
import alerts.web.check.admin.checks
import alerts.web.check.admin.schedules
import alerts.web.sources.admin
import alerts.web.teams.admin
import alerts.web.workflows.admin
import alerts.web.workflows.asset_admin  # noqa: F401
