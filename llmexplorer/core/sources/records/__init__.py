"""From parsed records to texts with their fields, whichever reader they come from.

Read `parsed`, `choice`, `record_texts` and `fields`. The rest parses: JSON in
`json_text`, Arrow's columns in `tables` and `arrow_values`, and rows of cells in `headers`.
"""
