"""The corpus as flowing tokens, and the marks on them."""
