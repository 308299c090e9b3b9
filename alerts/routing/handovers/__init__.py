"""What a rotation does for its people: covering for each other, and telling them of their shifts."""
