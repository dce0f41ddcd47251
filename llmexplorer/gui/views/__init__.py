"""Painted widgets, with geometry kept apart from painting."""
