"""The Sampling card. `card` stacks `form`, its summary, `problems` and `method_table`."""
