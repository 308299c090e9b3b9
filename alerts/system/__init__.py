"""Whether Tocsin itself is working."""
