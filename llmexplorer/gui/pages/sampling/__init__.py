"""The Sampling page: how the text is cut into windows and batches.

Read `page`, then `settings` and `navigator`, which choose a window, then the tabs that show it:
`diagram`, `batches` and `predictions`. `row_cells` looks up a window's tokens for them.
"""
