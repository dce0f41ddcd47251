"""Exports: written all or nothing, verified, and opened again. `formats` has one module each."""
