"""The Sampling card. `card` stacks `form`, `summary`, `problems` and `method_table`."""
