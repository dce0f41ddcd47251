"""Questions about a whole corpus. Each answer is work that can be cancelled.

Searching: `query.py`, `search.py`, then its helpers `matching.py` and `prefilter.py`. Counting:
`statistics.py`. Tokenizers: `comparison.py`, `vocabulary_search.py`.
"""
