"""Runs that never came, never ended or ended too soon."""
