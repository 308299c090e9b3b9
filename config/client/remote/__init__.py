"""The commands that work both on a server and from afar. Their local twins take their options from here."""
