"""The admin pages for channels, quiet hours and the execution log."""
