"""Why someone was, or was not, told."""
