"""What self-drawn views share.

Tokens: read `flow` (where they go, with `bidi`), then `chips`. Repainting only what changed:
`sketch`. `plot` draws charts, and `picture` offers a view to be saved.
"""
