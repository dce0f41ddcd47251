"""The Windows tab. Read `panel`, which chooses one of two drawings. Both use `chips`.

Sliding windows: `sliding_drawing`. Windows cut by document: `grid` (where things lie),
`grid_drawing`, `grid_rows`.
"""
