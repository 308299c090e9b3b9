"""Telling more people while nobody answers, and fewer while nothing is new."""
