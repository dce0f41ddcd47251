"""Formats that hold documents as text. Read `document_format`, then `jsonl`."""
