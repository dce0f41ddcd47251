"""From text to token IDs and back. Read `base` and `vocabulary` first.

`registry` finds a tokenizer by its name: one of `ranked`, as GPT-2's is, or of `hugging_face`.
`pre_tokens`, `word_rules` and `cuts` say where a text may be cut without changing its IDs.
"""
