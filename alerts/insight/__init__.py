"""What only reads: Explain, backtests, Overview and timelines."""
