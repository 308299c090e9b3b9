"""The admin pages for failure checks and their schedule."""
