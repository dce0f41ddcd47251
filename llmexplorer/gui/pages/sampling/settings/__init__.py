"""The Sampling card, and the comparison of methods.

`card` stacks `form`, `summary` and `problems`. `method_comparison` shows `method_table`.
"""
