"""Judging facts, and the lack of them."""
