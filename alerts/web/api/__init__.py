"""What the API routes share."""
