"""One page on whether the alerting itself is in good order."""
