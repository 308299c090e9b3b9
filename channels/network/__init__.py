"""The only way out to the network: checked addresses, total deadlines, and errors without secrets."""
