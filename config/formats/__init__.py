"""Formats for the times that Django and the theme write by themselves."""
