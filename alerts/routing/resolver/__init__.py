"""The one answer to who hears of an alert, and who does not. Start at `resolve.who_hears`."""
