"""The admin pages for channels, quiet hours and the execution log."""

from deliveries.admin import channels, log  # noqa: F401
