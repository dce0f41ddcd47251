"""Formats that hold windows. `row_format` writes them, and `stored_rows` reads them back.

`batches` and `tokens` are the two formats. `rows_to_text` recovers the text from either.
"""
