"""How each person chooses to be reached."""
