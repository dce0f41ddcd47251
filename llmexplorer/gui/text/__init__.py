"""The corpus as flowing tokens, and the marks on them.

Read `corpus_flow` (rows), `token_view` (painting), `marks` and `token_input`. `text_panel` puts
the view beside its `overview`; `editor` is for typed text, and `fill_button` enlarges a card.
"""
