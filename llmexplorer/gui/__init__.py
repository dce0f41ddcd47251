"""The window: a model/view layer over `core`."""
