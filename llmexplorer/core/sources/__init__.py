"""From paths to texts: containers, records and character encodings."""
