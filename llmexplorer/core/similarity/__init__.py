"""Which texts are alike. Read `exact_copies` first. `plain_words` defines a word, and
`word_hashes` finds them fast. On these stand `near_copies` and the `overlap` with a test set.
"""
