"""The shell that every page is built on: layout, components, access and error pages."""
