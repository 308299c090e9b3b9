"""A folder for each tool, pushed or polled."""
