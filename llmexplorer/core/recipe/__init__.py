"""A recipe chooses documents, and changes none.

settings   the steps, as a user gives them
sifting    rules, overlap with a test set and copies drop documents, each with its reason
splitting  what is left goes to training or validation
mixing     training documents are repeated by their weights, and shuffled
outcome    `follow` does all that, and lays the two sides end to end as a stream
cache   what is slow to find is kept, so that changing a step repeats none of it
"""
