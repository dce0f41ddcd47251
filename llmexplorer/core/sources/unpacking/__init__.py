"""From a file on disk to the bytes and the characters of what it holds.

`containers` takes off `compression` and opens `archives`. `detection` tells text from binary and
finds its encoding, and `decoding` makes the characters.
"""
