"""Windows, batches and their settings."""
