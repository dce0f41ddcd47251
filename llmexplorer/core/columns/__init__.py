"""A column is a value for each document: a field of the records, or one that we compute.

Read `column.py` (what a column is and gives) and `registry.py` (the columns there are), then what
is done with any of them: `rule_syntax.py`, `rules.py`, `sorting.py`. `signals/` measures the texts.
"""
