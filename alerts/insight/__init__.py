"""What looks back or ahead: Explain, backtests, Home, Trends, weekly reports and timelines."""
