"""Observability rules: which facts matter, and who hears of them."""
