"""Root cause: which alerts are one incident, and which of them started it."""
