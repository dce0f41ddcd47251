"""The Batches tab. Read `model` (a batch's cells), `table` (their two looks), then `panel`."""
