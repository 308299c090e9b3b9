"""The pages that list, show and edit assets of every type."""
