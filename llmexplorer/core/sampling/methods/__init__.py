"""The ways to cut windows, from the simplest: `sliding`, `document`, and `pack` with `best_fit`.

`counting_sort` makes packing quick, and `tracks` counts what any method's windows hold.
"""
