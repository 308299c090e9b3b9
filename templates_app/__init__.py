"""Wording: turns alerts into one channel-neutral message."""
