"""A corpus with its sampling. Start with `plan`, then the `rows` that a trainer gets from it.

`checks`, `recipe_checks` and `audit` tell what is wrong with a plan, and `costs` what it wastes.
`origins`, `token_uses` and `summary` serve the views; `presets` are settings that go together.
"""
