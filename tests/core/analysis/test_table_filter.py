"""The filter of the word and token tables against a plain loop."""

import random

from llmexplorer.core.base.bulk.packed import Packed


def test_case_is_ignored_in_every_script():
    chance = random.Random(1)
    words = ["".join(chance.choices("aAéÉжЖσςΣ中 ", k=chance.randint(0, 5))) for _ in range(400)]
    packed = Packed([word.encode() for word in words])
    for query in {word[:2] for word in words}:
        expected = [n for n, word in enumerate(words) if query.casefold() in word.casefold()]
        assert packed.containing(query).tolist() == expected, query
