"""The pages for entering Tocsin, and the profile."""
