"""The places a message can go: a folder per provider, and the guarded clients they share."""
