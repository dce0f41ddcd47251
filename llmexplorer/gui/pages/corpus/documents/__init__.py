"""The Documents tab. Read `panel.py`, then `model.py` (the rows) and `filter.py` (which rows).

The `fate_` modules and `marked_text.py` show what the recipe makes of a document, and why.
"""
