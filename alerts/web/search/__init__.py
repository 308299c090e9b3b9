"""The search box that every page has."""
