"""The desktop app: a model/view layer over `core`."""
