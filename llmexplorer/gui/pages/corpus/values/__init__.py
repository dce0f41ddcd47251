"""Looking at a column: `column_box` chooses one, and `either_side` shows what a threshold cuts."""
