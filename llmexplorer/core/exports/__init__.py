"""Exports: written all or nothing, verified, and opened again. Read in this order:

layout   what every export has, and what a format is asked
formats  one module for each format, and their registry
writing  from a corpus and a plan to files
reading  from files back to batches or to a corpus
"""
