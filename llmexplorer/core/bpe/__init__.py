"""Byte-pair encoding, laid open. Read the files in this order:

1. `plain_trainer` learns the merges: count, choose, merge.
2. `merging` applies them to a word.
3. `word_level` is the simpler tokenizer that BPE improves on.

The rest puts these to work. `fast_trainer` learns the same merges in less time, `from_corpus` feeds
it, `history` holds what it learned, and `trace` replays a real tokenizer's merges.
"""
