"""Formats that hold token IDs in a row. Read `flat_format`, then `nanogpt`, the simplest."""
