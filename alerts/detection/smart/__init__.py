"""Smart alerts: what the batches that a pipeline reports say about its health."""
