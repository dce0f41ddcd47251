"""Edits in the app: their rows in the Recipe card, their editor, and what each changes.

Read `stage.py` first.
"""
