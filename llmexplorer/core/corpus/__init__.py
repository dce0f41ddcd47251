"""The token array, its index and cache, and the questions asked of it."""
