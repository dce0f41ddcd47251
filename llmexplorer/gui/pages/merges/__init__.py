"""One word taken apart into its merges. Sampling shows it as a card, and Words as a tab.

Read `parts`, then `merge_tree` and `token_strip`; `card` and `tab` only lay them out.
"""
