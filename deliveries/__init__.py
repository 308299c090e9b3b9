"""Getting a notice to its destination once: holding, batching, retries and the execution log."""
