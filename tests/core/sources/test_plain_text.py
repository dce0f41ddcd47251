import io
import random
from itertools import groupby, repeat

import pytest

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources import plain_text
from llmexplorer.core.sources.plain_text import documents_of


def cut(blocks, per):
    batches = list(documents_of(blocks, "a.txt", per))
    assert all(batch.texts and batch.numbers == [0] * len(batch.texts) for batch in batches)
    return [pair for batch in batches for pair in zip(batch.lines, batch.texts, strict=True)]


def cut_plainly(text, per):
    lines = list(enumerate(io.StringIO(text, newline=""), 1))
    if per == "line":
        runs = [[line] for line in lines]
    else:
        runs = [list(run) for _, run in groupby(lines, lambda line: line[1].isspace())]
    documents = [(run[0][0], "".join(line for _, line in run).rstrip("\r\n")) for run in runs]
    return [(number, document) for number, document in documents if document.strip()]


def test_a_paragraph_keeps_its_inner_line_ends_and_its_indent():
    text = "\n  One\r\ntwo \r\n \t\r\n\rThree\n"
    assert cut([text], "paragraph") == [(2, "  One\r\ntwo "), (6, "Three")]
    assert cut([text], "line") == [(2, "  One"), (3, "two "), (6, "Three")]


@pytest.mark.parametrize("per", ["line", "paragraph"])
def test_the_documents_do_not_depend_on_where_blocks_end(per):
    chance = random.Random(1)
    for _ in range(1500):
        text = "".join(chance.choices("ab \n\n\r\r\f\u2028é", k=chance.randrange(30)))
        size = chance.randint(1, 12)
        blocks = [text[start : start + size] for start in range(0, len(text), size)]
        assert cut(["", *blocks, ""], per) == cut_plainly(text, per)


def test_the_first_batch_is_small_and_does_not_wait_for_the_rest():
    first = next(documents_of(repeat("A line.\n" * 100_000), "a.txt", "line"))
    assert 0 < len(first.texts) <= 2000


@pytest.mark.parametrize(("per", "endless"), [("line", "word "), ("paragraph", "word\n")])
def test_an_endless_document_is_refused_with_its_line(monkeypatch, per, endless):
    monkeypatch.setattr(plain_text, "LARGEST_RECORD", 100)
    with pytest.raises(ExplorerError, match=r"a\.txt, .*line 3 has over 100 characters"):
        cut(["One\n\n", *[endless] * 30], per)
