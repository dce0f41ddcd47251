"""The recipe, as controls. Read `card.py` and `rows.py` (its steps), then `rule_editor.py`.

`values_card.py` makes rules by looking, with a list of values or `histogram.py`.
"""
