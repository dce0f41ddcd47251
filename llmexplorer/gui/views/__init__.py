"""Widgets that paint themselves, and the layouts that they paint from."""
