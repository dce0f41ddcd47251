"""Questions about a corpus: search, statistics, split words, and comparing tokenizers."""
