"""OpenLineage events. A tree of runs is one run of the workflow at its root."""
