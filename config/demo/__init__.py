"""What `tocsin demo` shows."""
