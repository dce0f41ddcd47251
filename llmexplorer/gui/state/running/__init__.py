"""Long work that follows the state, away from the thread that paints.

`jobs` runs any work. `recipe_runner` follows the recipe, and makes the plan from its outcome.
"""
