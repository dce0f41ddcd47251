"""Any `tokenizer.json`: `hub` fetches it, `files` loads it, and `tokenizer` runs its `engine`.

`definition`, `borders` and `chunks` find where a long text may be cut without changing its IDs.
"""
