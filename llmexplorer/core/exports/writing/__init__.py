"""Write an export. `export` has the steps in order, and calls the rest.

`recipe_record` describes the recipe, and `snippets` gives code that loads the result.
"""
