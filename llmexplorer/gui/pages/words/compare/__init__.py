"""The Compare tab. Read `panel`, then `cards` (totals) and `lines` (counts, with bars)."""
