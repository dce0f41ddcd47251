"""A corpus with its sampling, and what is wrong with them."""
