"""The views of a column: its `histogram`, and what lies on `either_side` of a threshold."""
