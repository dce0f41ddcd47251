"""One word taken apart. The Sampling page shows it as a card, and the Words page as a tab."""
