"""What the steps of runs mean for the tables that they build."""
