"""Every page, form, admin and API route, by topic."""
