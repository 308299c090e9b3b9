"""Django imports this module, and with it each topic's admin."""

import alerts.web.accounts.admin
import alerts.web.alerts.admin
import alerts.web.check.admin
import alerts.web.sources.admin
import alerts.web.teams.admin
import alerts.web.workflows.admin
import alerts.web.workflows.asset_admin  # noqa: F401
