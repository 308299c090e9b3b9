"""What happened, whether it is a problem, and who should hear of it."""
