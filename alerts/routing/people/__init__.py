"""Changing teams, and what a change to people would cost."""
