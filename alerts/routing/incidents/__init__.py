"""What an incident's changes, and people's work on it, mean for its messages."""
