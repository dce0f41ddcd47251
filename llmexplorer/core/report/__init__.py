"""One page that tells a colleague what a recipe does to a corpus.

`findings` gathers the facts, `page` lays them out with the pieces of `markup`, and `saving` is
what the command and the app call.
"""
