"""Taking in what tools report. Facts are stored at once and judged afterwards, in batches."""
