"""Tocsin's own Prometheus metrics."""
