import json
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmexplorer import get_tokenizer, open_corpus
from llmexplorer.core.analysis.statistics import count_files, find_duplicates
from llmexplorer.core.base.bulk import span_hashes
from llmexplorer.core.base.units import format_share
from llmexplorer.core.base.work import finish
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.columns.column import Strings
from llmexplorer.core.columns.registry import column
from llmexplorer.core.columns.sorting import sorted_documents
from llmexplorer.core.corpus.documents import text_length, text_lengths
from llmexplorer.core.similarity import exact_copies as duplicates
from tests.support import gpt2_ids

TEXTS = st.lists(st.sampled_from(["a", "b", "a b", "b a", " a b", " b a", "", "a b c d e f g"]))


@pytest.mark.parametrize("collides", [False, True])
@given(texts=TEXTS)
def test_duplicates_match_a_plain_count(collides, texts):
    texts = [*texts, "a"]  # the last has no end-of-text token
    corpus = finish(corpus_of_text("<|endoftext|>".join(texts), get_tokenizer()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("llmexplorer.core.base.arrays.BLOCK_VALUES", 12)
        if collides:  # with a base of 1, anagrams share a hash
            patch.setattr(span_hashes, "BASE", 1)
            patch.setattr(span_hashes, "_powers", span_hashes._powers.__wrapped__)
        assert finish(duplicates.first_copies(corpus)).tolist() == list(map(texts.index, texts))
        found = finish(find_duplicates(corpus))
    repeated = {text: n for text, n in Counter(filter(None, texts)).items() if n > 1}
    assert {texts[each["first"]]: found.documents_of(each).tolist() for each in found.groups} == {
        text: [at for at, other in enumerate(texts) if other == text] for text in repeated
    }
    assert found.extra_tokens == sum(len(gpt2_ids(text)) * (n - 1) for text, n in repeated.items())


@given(st.lists(st.lists(st.sampled_from([b"abcdefg", b"A", b"a", b"\0", b"\xff"])).map(b"".join)))
def test_string_ranks_match_python(strings):
    expected = [sum(other.lower() < each.lower() for other in strings) for each in strings]
    assert Strings.of(strings).ranks().tolist() == expected


@pytest.mark.parametrize("kind", ["plain", "records", "templated"])
def test_a_length_leaves_out_end_of_text(write, kind):
    texts = ["a b c", "d", "e f"]
    if kind == "plain":  # the last has no end-of-text token
        corpus = open_corpus(write("<|endoftext|>".join(texts)))
    else:
        path = write("\n".join(json.dumps({"text": text}) for text in texts), "a.jsonl")
        corpus = open_corpus(path, template="{text}" if kind == "templated" else None)
    assert [text_length(corpus, at) for at in range(3)] == [3, 1, 2]
    assert text_lengths(corpus).tolist() == [3, 1, 2]


def test_files_and_orders_match_plain_loops(write):
    pick = random.Random(0).choice
    values = [-2, 0.5, 3, 2**60 + 1, 2**60, True, False, "b", "http://a/b/2", "http://a/b/1", None]
    records = [{"text": pick(["b a", "a b c", "C", "a"]), "f": pick(values)} for _ in range(60)]
    records.append({"text": "z", "f": None})
    parts = {"b.jsonl": records[:20], "a.jsonl": records[20:]}
    paths = [write("\n".join(map(json.dumps, part)), name) for name, part in parts.items()]
    corpus = open_corpus(paths)
    assert finish(count_files(corpus)).rows[["documents", "tokens"]].tolist() == [
        (len(part), sum(len(gpt2_ids(each["text"])) + 1 for each in part))
        for part in parts.values()
    ]
    keys = {
        "text": lambda at: records[at]["text"].lower(),
        "tokens": lambda at: len(gpt2_ids(records[at]["text"])),
        "file": lambda at: (at < 20, at),
    }

    def value(at):
        return {bool: 1, str: 2}.get(type(records[at]["f"]), 0), records[at]["f"]

    lacking = [at for at, each in enumerate(records) if each["f"] is None]
    for descending in (False, True):
        for name, key in keys.items():
            expected = sorted(range(61), key=key, reverse=descending)
            assert (
                finish(sorted_documents(corpus, column(corpus, name), descending)).tolist()
                == expected
            )
        having = (at for at in range(61) if at not in lacking)
        expected = sorted(having, key=value, reverse=descending) + lacking
        assert (
            finish(sorted_documents(corpus, column(corpus, "f"), descending)).tolist() == expected
        )


def test_a_share_is_never_rounded_to_none_or_all():
    shares = [format_share(share) for share in (0, 1e-6, 0.25, 0.9999, 1)]
    assert shares == ["0 %", "< 0.1 %", "25.0 %", "> 99.9 %", "100 %"]
