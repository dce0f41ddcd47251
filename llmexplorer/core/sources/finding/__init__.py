"""Which files are read. Start at `listing`: `walking` finds files, and `selection` skips some.

`splits` tells what a dataset's names and card say of a file.
"""
