"""Replaying the last 30 days through a configuration, saved or not. It stores and sends nothing."""
