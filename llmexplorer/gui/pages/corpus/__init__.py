"""The Corpus page: what is in the corpus, and the recipe that chooses from it.

Read `page.py`, then `rows.py` (what its tables share), then any tab: `documents/`, `files.py`,
`duplicates.py`, `statistics.py`, `hits.py`. `recipe/` is the card beside them.
"""
