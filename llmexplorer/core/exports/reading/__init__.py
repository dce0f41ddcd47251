"""Open exports and token files: `stored_export` as batches, `token_corpus` as a corpus.

The second recognises files with `token_files`, and trusts an export only once it is verified.
"""
