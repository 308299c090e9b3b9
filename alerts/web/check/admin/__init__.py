"""The admin pages for failure checks and their schedule."""

from alerts.web.check.admin import (
    checks,  # noqa: F401
    schedules,  # noqa: F401
)
