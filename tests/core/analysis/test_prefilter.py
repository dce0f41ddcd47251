"""A search that decodes only what the prefilter keeps, against a plain loop over all text."""

import json
import random
import re
import sys
from bisect import bisect_left, bisect_right
from itertools import accumulate, pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from llmexplorer import get_tokenizer, open_corpus
from llmexplorer.core.analysis import prefilter, search
from llmexplorer.core.analysis.search import Query
from llmexplorer.core.base.work import finish
from llmexplorer.core.corpus.corpus import Corpus, Facts
from llmexplorer.core.corpus.tables import Tables
from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from tests.support import AWKWARD, BERT, SAMPLE_TEXT, SMOL, gpt2_ids

END = "<|endoftext|>"
# Some of these match a letter of another length in bytes when case is ignored.
LETTERS = [*"aab kK\u212asſiIİıßẞσςΣéÉ潮🙂𐐀𐐨\0\n", "ab", "aa"]


@pytest.fixture(autouse=True)
def always_sifting(monkeypatch):
    monkeypatch.setattr(search, "_FEWEST_PREFILTERED", 1)
    monkeypatch.setattr(prefilter, "_MOST_KEPT", 1)
    monkeypatch.setattr(prefilter, "_TOKENS_PER_STEP", 50)


def plain_hits(corpus, query):
    """Returns each hit's first token, the one after its last, and its bytes into the first."""
    pieces = [corpus.tokenizer.vocabulary.pieces[each] for each in corpus.tokens.tolist()]
    offsets = [0, *accumulate(map(len, pieces))]
    markers = np.flatnonzero(corpus.tokens == corpus.tokenizer.end_of_text).tolist()
    edges = {0, len(pieces), *corpus.tables.document_ends.tolist()}
    edges |= {*markers, *(marker + 1 for marker in markers)}
    encoding = "utf-8" if query.ignore_case else "ascii"  # with case, bytes are compared
    wanted = query.text.encode("utf-8", "surrogateescape").decode(encoding, "surrogateescape")
    pattern, hits = re.compile(re.escape(wanted), re.I if query.ignore_case else 0), []
    for first, end in pairwise(sorted(edges)):
        text = b"".join(pieces[first:end]).decode(encoding, "surrogateescape")
        for match in [] if first in markers else pattern.finditer(text):
            before = (text[:edge].encode("utf-8", "surrogateescape") for edge in match.span())
            start, stop = (offsets[first] + len(each) for each in before)
            token = bisect_right(offsets, start) - 1
            hits.append((token, bisect_left(offsets, stop), start - offsets[token]))
    return hits


def check(corpus, query, block):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_PREFILTERED_BLOCK_TOKENS", block)
        hits = finish(search.search(corpus, query))
    assert hits.listed.tolist() == plain_hits(corpus, query), (query, block)
    assert hits.count == len(hits.listed) == hits.density.sum()
    return hits.count


def some_query(chance, text):
    start = chance.randrange(len(text))
    part = text[start : start + chance.choice([1, 2, 2, 3, 4, 6, 12, 90])]
    if chance.random() < 0.5:
        return Query(part)
    return Query(chance.choice([part, part.upper(), part.lower()]), "text", True)


def cut_anywhere(chance, documents, is_templated, empty_share):
    """A corpus whose tokens start at random bytes. A template's documents need no end token."""
    ids, ends, id_of = [], [], {END.encode(): 0}
    for document in documents:
        data = document.encode("utf-8", "surrogateescape")
        while data:
            size = 0 if chance.random() < empty_share else chance.choice([1, 1, 1, 2, 3, 5, 11])
            ids.append(id_of.setdefault(data[:size], len(id_of)))
            data = data[size:]
        if not is_templated or chance.random() < 0.5:
            ids.append(0)
        if not is_templated or chance.random() < 0.7:
            ends.append(len(ids))
    tokenizer = SimpleNamespace(vocabulary=Vocabulary(list(id_of), {END: 0}), end_of_text=0)
    none = np.empty(0, np.int64)
    tables = Tables(np.array(ids, np.uint16), none, np.array(ends, np.int64), none, none)
    return Corpus(tokenizer, tables, Facts(is_templated=is_templated))


@pytest.mark.parametrize("is_templated", [False, True])
@pytest.mark.parametrize("empty_share", [0, 0.05])
def test_hits_wherever_tokens_blocks_and_documents_end(is_templated, empty_share):
    chance, count = random.Random(0), 0
    for _ in range(50):
        letters = chance.sample([*LETTERS, "\udc80"], chance.choice([1, 2, 4, 12]))
        sizes = chance.choices([0, 1, 5, 100], k=4)
        documents = ["".join(chance.choices(letters, k=size)) for size in [9, *sizes]]
        corpus = cut_anywhere(chance, documents, is_templated, empty_share)
        for _ in range(5):
            query = some_query(chance, "".join(documents))
            count += check(corpus, query, chance.choice([3, 17, 17, 1000]))
    assert count > 1000


@pytest.mark.parametrize("name", ["gpt2", "o200k_base", SMOL, BERT])
def test_hits_under_real_tokenizers(request, write, name):
    if "/" in name:
        request.getfixturevalue("from_hub")(name)
    elif name != "gpt2":
        request.getfixturevalue("shared_data")
    chance = random.Random(1)
    texts = ["".join(chance.choices([*AWKWARD, *LETTERS], k=300)), SAMPLE_TEXT]
    lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    corpus = open_corpus(write(lines, "records.jsonl"), name)
    text = corpus.text(0, len(corpus))
    assert sum(check(corpus, some_query(chance, text), 200) for _ in range(12)) > 12


def test_the_end_of_text_token_is_still_found_by_its_spelling():
    corpus = cut_anywhere(random.Random(0), ["a", "b"], False, 0)
    assert finish(search.search(corpus, Query(END))).count == 2
    assert finish(search.search(corpus, Query(END[1:]))).count == 0


@pytest.mark.parametrize("query", [Query("a"), Query("a", "regex")])
def test_tokens_that_begin_inside_a_character_are_searched_from_the_start(monkeypatch, query):
    monkeypatch.undo()
    corpus = cut_anywhere(random.Random(0), ["\udc80" * 12 + "a" * 99], False, 0)
    assert finish(search.search(corpus, query)).count == 99


def test_no_character_that_matches_another_is_overlooked():
    with_case = prefilter._characters_with_case()
    codes = np.delete(np.arange(sys.maxunicode + 1, dtype="<u4"), list(map(ord, with_case)))
    others = codes.tobytes().decode("utf-32-le", "surrogatepass")
    assert others.lower() == others == others.upper()


def test_little_is_kept_for_a_rare_text_and_no_prefilter_made_for_a_common_one(monkeypatch):
    monkeypatch.undo()
    vocabulary = get_tokenizer().vocabulary
    tokens = np.array(gpt2_ids(f"{SAMPLE_TEXT} the of the {SAMPLE_TEXT}"), np.uint16)
    for ignore_case in (False, True):
        kept = prefilter.prefilter_for(" the of the", ignore_case, vocabulary, tokens).kept(tokens)
        assert 3 <= len(kept) <= 11
    assert prefilter.prefilter_for(" ", False, vocabulary, np.array(gpt2_ids(" a" * 99))) is None
