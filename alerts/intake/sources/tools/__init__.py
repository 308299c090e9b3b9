"""A folder for each tool, which exposes it as `provider`. It turns its format into reports, and no more."""
