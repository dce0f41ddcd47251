"""Any `tokenizer.json`: `hub` fetches and loads it, and `tokenizer` runs its `engine`.

`definition` and `borders` find where a long text may be cut without changing its IDs.
"""
