"""One word taken apart into its merges. Sampling shows it as a card, and Words as a tab.

Read `parts` (with the card), then `merge_tree`, `token_strip` and `details`; `tab` is only layout.
"""
