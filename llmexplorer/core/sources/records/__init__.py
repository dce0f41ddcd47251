"""From parsed records to texts with their fields, whichever reader they come from.

Read `parsed`, `choice`, `record_texts` and `fields`. The rest parses: JSON from `json_shape` down
to `cursor`, Arrow's columns in `tables` and `arrow_values`, and rows of cells in `headers`.
"""
