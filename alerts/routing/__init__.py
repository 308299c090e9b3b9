"""Raising alerts, and who hears of them."""
