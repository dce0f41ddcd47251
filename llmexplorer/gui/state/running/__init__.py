"""Long work that follows the state, away from the thread that paints.

`jobs` runs any work. Each of the others feeds the next: `recipe_runner`, `planner`, `order`.
"""
