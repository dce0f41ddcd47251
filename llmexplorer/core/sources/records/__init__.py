"""From parsed records to texts with their fields, whichever reader they come from.

Read `parsed`, `choice`, `record_texts` and `fields`. The rest parses: JSON from `json_shape` down
to `cursor`, and Arrow's columns in `tables` and `arrow_values`.
"""
