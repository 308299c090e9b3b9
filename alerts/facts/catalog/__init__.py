"""The things that are watched, and who looks after them."""
