"""What is not marked in a text and in its edited self is the same."""

import random

from llmexplorer.core.analysis.differences import differences
from llmexplorer.core.base.work import finish


def unmarked(text, marks):
    return "".join(each for at, each in enumerate(text) if not any(at in mark for mark in marks))


def test_the_unmarked_rest_is_the_same():
    chance, pieces = random.Random(5), ["tea", "é", " ", "  ", "\n", "\n\n", ".", "\r"]
    for _ in range(300):
        texts = ["".join(chance.choices(pieces, k=chance.randrange(25))) for _ in range(2)]
        before, after = map(unmarked, texts, finish(differences(*texts)))
        assert before == after


def test_only_what_changed_is_marked():
    found = finish(differences("One\nMenu\nTwo\nan old hat", "One\nTwo\nan odd hat"))
    assert found == ([range(4, 9), range(16, 19)], [range(11, 14)])
