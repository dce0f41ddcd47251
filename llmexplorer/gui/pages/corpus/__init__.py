"""Documents, files, duplicates, statistics and search hits."""
