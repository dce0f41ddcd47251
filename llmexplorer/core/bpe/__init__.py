"""Byte-pair encoding laid open: merge traces, training, and the word-level contrast."""
