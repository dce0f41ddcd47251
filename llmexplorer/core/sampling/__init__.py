"""Windows and batches."""
