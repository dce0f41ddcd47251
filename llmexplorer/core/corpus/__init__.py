"""What is open: one flat array of token IDs, and the tables that say where each came from.

Read `tables.py` and `fields.py` (what is stored), then `corpus.py`. The others look things up in
it: `documents.py`, `places.py`, and `patterns.py`.
"""
