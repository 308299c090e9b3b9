"""When Tocsin could take reports. Silence means nothing at any other time."""
