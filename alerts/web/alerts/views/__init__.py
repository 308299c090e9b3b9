"""The pages for alerts, mutes and quiet hours."""
