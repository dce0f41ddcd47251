"""Write an export. `export` has the steps in order, and calls the rest.

`refusals` and `destination` check first, `staging` writes, and `snippets` gives code to load it.
"""
