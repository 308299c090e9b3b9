"""The admin pages for failure checks and their schedule."""

from alerts.routing.admin import checks, schedules  # noqa: F401
