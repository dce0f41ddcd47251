"""A plan with its losses, as they come in window by window."""
