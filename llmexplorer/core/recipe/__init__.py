"""A recipe chooses documents, and changes none. In the order in which they pass:

settings    the recipe as a user gives it; `overriding` lays flags over a stored one
filtering   runs the `steps`, which drop documents, each with its reason
splits      what is left goes to training or validation
mixing      gives groups of training documents their shares of a budget
joining     lays the two sides end to end as a stream, with the tokens that they gain
following   does all that, and repeats and shuffles
outcome     is the result; `explaining` puts it into words
"""
