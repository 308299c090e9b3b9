"""The admin pages for users, API tokens and the audit trail."""

from auditlog.admin import LogEntry
from django.contrib import admin
from django.contrib.auth.admin import Group  # type: ignore[attr-defined]

# Taken from the modules that register them. Roles replace groups, and the audit trail has its own page.
admin.site.unregister([Group, LogEntry])
