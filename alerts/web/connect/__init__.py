"""The Connect page: a token, the settings to paste, and the first report as it arrives."""
