"""The configuration file: `tocsin apply` and `tocsin export`."""
