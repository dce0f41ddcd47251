"""From a file on disk to the bytes and the characters of what it holds.

`containers` takes off `compression` and opens `archives`; `not_text` turns binary files away;
`decoding` makes text, in the encoding that `detection` finds.
"""
