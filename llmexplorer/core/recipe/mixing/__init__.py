"""How often, and in what order, the training documents are used.

`amounts` reads shares and budgets, `shares` meets them, and `chance` has the seeded draws.
"""
