"""Infrastructure alerts, which another system has already decided on."""
