"""Which texts are alike. Read `exact_copies` first. `plain_words` defines a word, and
`word_hashes` finds them fast, in what is `said`. On these stand `near_copies`, and the `overlap`
with the `sought_runs` of a test set.
"""
