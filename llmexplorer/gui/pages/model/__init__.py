"""The Model page: what a model makes of the batches.

`page.py` is the frame and `card.py` chooses the model. Each tab has a folder.
"""
