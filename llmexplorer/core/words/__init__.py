"""The words of a corpus, as a tokenizer splits them before it merges.

`nearby` looks around one token. `word_counts` and `split_words` go through them all.
"""
