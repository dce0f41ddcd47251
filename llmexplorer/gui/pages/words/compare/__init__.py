"""The Compare tab. Read `panel`, then `cards` (totals), `lines` (counts) and `sheet` (bars)."""
