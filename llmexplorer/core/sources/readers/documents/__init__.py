"""Readers of documents that were made for people: pages, notebooks, crawls, PDF, Word and EPUB.

`faults` words what all of them refuse. None follows a link or runs anything that a file holds.
"""
