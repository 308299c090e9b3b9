"""Pattern status, an entity's page, and the settings with Simulate."""
