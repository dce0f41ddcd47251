"""The Documents tab. Read `panel.py`, then `model.py` (the rows) and `filter.py` (which rows).

`fate_panel.py` shows what the recipe makes of a document, and why.
"""
