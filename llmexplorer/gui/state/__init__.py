"""The one owner of what is open and selected, and the jobs that change it.

Start with `state`, which builds on `presentation`, `window_cursor`, `history` and
`search_results`. `opener` brings corpora into it, and `running` keeps the recipe's outcome and the
plan up with the settings.
Views ask each other through `requests`, and word the state with `descriptions`.
"""
