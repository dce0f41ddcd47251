"""All the logic, with no Qt. Long work is a generator of progress: see `base.work`.

Data passes from `sources` through `tokenizers` and `building` into a `corpus`. A `recipe` chooses
its documents, a `plan` cuts them as `sampling` says, and `exports` writes the result.
"""
