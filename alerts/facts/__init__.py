"""What tools reported: the catalog with its lineage, runs, events and services' conditions."""
