"""Signals: what we measure in each document's text.

definitions  their names and meanings, and the marks that they look for
counting     counts words and lines in a block of documents; `repeats` does their n-grams
streaming    the same counts for one document that is too long to hold
measures     turns texts into the signals that share their work; `language` is one
measuring    runs a measure on every core or on the cluster, and keeps the result by file
"""
