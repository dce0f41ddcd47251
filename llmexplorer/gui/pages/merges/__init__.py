"""One word taken apart into its merges. Sampling shows it as a card, and Words as a tab.

Read `parts`, then `merge_tree`, `token_strip` and `details`; `card` and `tab` only lay them out.
"""
