"""The corpus as flowing tokens, and the marks on them.

Read `corpus_flow` (rows), `token_view` (painting), `marks`, `token_input`, then `text_panel`,
which puts the view beside its `overview`.
"""
