"""From a file on disk to the bytes and the characters of what it holds.

`containers` takes off `compression` and opens `archives`. `decoding` makes the characters.
"""
