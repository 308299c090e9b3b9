"""Who should hear of an alert, and the failure check that tells them."""
