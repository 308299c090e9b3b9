"""How long each kind of row is kept, and deleting it after that."""
