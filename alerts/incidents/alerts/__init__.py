"""Alerts: raising, acknowledging, resolving and muting them."""
