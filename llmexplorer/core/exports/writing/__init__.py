"""Write an export. `export` has the steps in order, and calls the rest.

`refusals` and `destination` check first, and `snippets` gives code that loads the result.
"""
