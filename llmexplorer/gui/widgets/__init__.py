"""The theme, and small parts that know no corpus."""
