"""Real processes under steady work and random faults, and a checker of what came out."""
