"""Three ways to hold out validation: by tokens (`splitting`, read it first), by `hashing` each
document, and the book's `character_split`. The last two may need the `source_texts`.
"""
