"""The Embeddings tab: IDs and positions pick their rows, and the rows are added.

`scenes.py` says what there is to see and `drawing.py` draws it. `panel.py` asks the model's
process for a strip of the tables, so that stepping through windows asks it for nothing but
`neighbours.py`'s line.
"""
