"""Millions of strings without a Python object for each. Read `packed` first."""
