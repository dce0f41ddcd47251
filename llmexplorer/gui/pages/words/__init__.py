"""The Words page: words, vocabularies and tokenizers.

Read `page`, then its tabs: `split_words`, `word_level`, `vocabulary`, `train` and `compare`.
`aligned` lines up several spellings of one passage for them.
"""
