"""Alerts, their causes, and mutes."""
