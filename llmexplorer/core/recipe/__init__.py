"""A recipe chooses documents, and changes none. In the order in which they pass:

settings    the recipe as a user gives it; `overriding` lays flags over a stored one
filtering   runs the `steps`, which drop documents, each with its reason
splits      what is left goes to training or validation
mixing      training documents are repeated by their weights, and shuffled
joining     lays the two sides end to end as a stream, with the token that `bos` chooses
outcome     `follow` does all that; `explaining` puts its result into words and pictures
"""
