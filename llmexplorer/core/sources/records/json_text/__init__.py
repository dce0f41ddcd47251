"""JSON of any size as records. Read from `json_shape` down to `cursor`."""
