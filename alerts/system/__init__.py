"""Tocsin's own health, its tasks, and retention."""
