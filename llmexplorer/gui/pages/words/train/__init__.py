"""The Train BPE tab. Read `panel` (controls), `story` (one step), `merges`, then `chips`."""
