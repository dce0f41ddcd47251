"""Which files are read. Start at `listing`: `walking` finds files, and `selection` skips some."""
