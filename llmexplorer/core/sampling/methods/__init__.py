"""The ways to cut windows, from the simplest: `sliding`, `document`, and `pack` with `best_fit`.

`tracks` counts what any method's windows hold.
"""
