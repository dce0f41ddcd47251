"""Export formats, each writer beside its reader, and all-or-nothing writing."""
