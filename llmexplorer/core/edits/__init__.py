"""Edits: pure functions of text, which run before any template and before tokenizing.

`registry` lists the named ones, each of which is a module with `edit(text)`. `lines` has the two
that take a pattern. `editor` runs those that were chosen, on a whole text or on a stream.
"""
