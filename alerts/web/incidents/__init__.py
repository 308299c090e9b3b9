"""The API of incidents. Their pages are with those of alerts."""
