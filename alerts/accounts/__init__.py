"""People, API tokens, roles and permissions."""
