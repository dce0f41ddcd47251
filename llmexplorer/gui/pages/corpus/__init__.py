"""Documents, statistics and search hits."""
