import re
from bisect import bisect_left, bisect_right
from itertools import accumulate

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from llmexplorer import get_tokenizer, open_corpus
from llmexplorer.core.analysis import search
from llmexplorer.core.analysis.search import Query
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.work import finish
from llmexplorer.core.building.builder import corpus_of_text
from tests.support import EOT, SAMPLE, SAMPLE_TEXT, gpt2_ids, reference_gpt2

END = "<|endoftext|>"
letters = st.sampled_from(["a", "A", "b", " ", "\n", "\0", "é", "É", "潮", "🙂", "text", "<", ">"])
texts = st.lists(letters | st.sampled_from([END, "a"]), max_size=60).map("".join)
PATTERNS = [
    *[r"^\w", r"\w$", r"\A.", r".\Z", r"\b\w", r"\w\b", r"\B.", r"x*", r"\S+", r"(?s).+", r"[^a]+"],
    *[r"(?<=>).", r"(?<!.).", r".(?=<)", r".(?!.)", r"(?s)a.?a", r"e\w", r"\m\w", r"(?p)a|aa"],
    *[r"\G.", r"a\K\w", "a.(*SKIP)(*FAIL)|.", "(?b)(?:text){e<=1}"],
]


def corpus_of(text):
    return finish(corpus_of_text(text, get_tokenizer()))


def plain_hits(text, pattern):
    """A loop over the documents."""
    ends = list(accumulate(map(len, reference_gpt2().decode_tokens_bytes(gpt2_ids(text)))))
    hits, before = [], 0
    for document in text.split(END):
        for match in pattern.finditer(document):
            start, stop = (before + len(document[:edge].encode()) for edge in match.span())
            if start < stop:
                hits.append((bisect_right(ends, start), bisect_left(ends, stop) + 1))
        before += len((document + END).encode())
    return hits


def found(text, query, block):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_BLOCK_TOKENS", block)
        patch.setattr(search, "PATTERN_REACH", 12)
        hits = finish(search.search(corpus_of(text), query))
    assert hits.count == len(hits.listed) == hits.density.sum()
    return hits.listed[["start", "stop"]].tolist()


@settings(max_examples=200)
@given(texts, st.lists(letters, min_size=1, max_size=3), st.booleans(), st.integers(1, 9))
def test_text_is_found_across_tokens_and_blocks_but_not_documents(text, parts, ignore_case, block):
    query = "".join(parts)
    expected = plain_hits(text, re.compile(re.escape(query), re.I if ignore_case else 0))
    assert found(text, Query(query, "text", ignore_case), block) == expected


@settings(max_examples=250)
@given(texts, st.sampled_from(PATTERNS), st.integers(1, 9))
def test_a_pattern_sees_each_document_alone(text, pattern, block):
    expected = plain_hits(text, regex.compile(pattern, regex.M))
    assert found(text, Query(pattern, "regex"), block) == expected


@pytest.mark.parametrize("pattern", [*PATTERNS, r"\d+", r"[^.]+", r"[一-鿿]+", r"\\K|e"])
def test_patterns_in_the_sample(pattern):
    expected = plain_hits(SAMPLE_TEXT, regex.compile(pattern, regex.M))
    assert found(SAMPLE_TEXT, Query(pattern, "regex"), 7) == expected


def test_a_text_with_every_control_character_stays_in_its_document():
    controls = "".join(map(chr, range(32)))
    assert len(found(f"{controls}<{END}{controls}{END}", Query(f"{controls}<"), 5)) == 1


@pytest.mark.parametrize("block", [1, 2, 100])
def test_end_of_text_is_found_only_by_its_id_or_whole_spelling(block):
    text = f"cat{END}{END}cat{END}"
    whole = Query(END), Query(END.upper(), "text", True), Query(re.escape(END), "regex")
    for query in (*whole, Query(str(EOT), "ids")):
        assert found(text, query, block) == [(1, 2), (2, 3), (4, 5)]
    for query in (Query(END[:-1]), Query(f"cat{END}"), Query(END, "regex"), Query("<.*>", "regex")):
        assert found(text, query, block) == []


def test_the_edges_of_records(cli_json, write):
    path = write('{"text":"cat"}\n' * 2, "two.jsonl")
    for query, count in [("^cat", 2), ("cat$", 2), ("text", 0)]:
        assert cli_json("find", path, "--regex", "--query", query)["count"] == count
    assert cli_json("find", path, "--query", "text")["count"] == 0


@pytest.mark.parametrize(
    "pattern",
    [
        *["(", "(?a)(?u)x", "(?V0)(?V1)x", r"\L<words>", "(" * 5000 + ")" * 5000, "a{1000000}"],
        "(?r)the",
    ],
    ids=lambda pattern: pattern[:20],
)
def test_a_pattern_that_cannot_be_counted_is_refused(cli, pattern):
    status, out, message = cli("find", SAMPLE, "--regex", "--query", pattern)
    assert (status, out, message.count("\n")) == (2, "", 1)


def test_id_sequences_do_not_overlap():
    assert found(" a" * 7, Query("257 257", "ids"), 3) == [(0, 2), (2, 4), (4, 6)]


def test_the_find_command(cli, cli_json, write):
    paths = write("one\n\n\nTwo two", "1"), write("x\ntwo", "2")
    result = cli_json("find", *paths, "--query", "TWO", "--ignore-case", "--limit", 2)
    assert result["count"] == 3
    assert [(hit["token_index"], hit["document"], hit["line"]) for hit in result["hits"]] == [
        (3, 0, 4),
        (4, 0, 4),
    ]
    assert cli_json("find", *paths, "--query", "^t", "--regex")["hits"][0]["line"] == 2
    assert cli_json("find", *paths, "--query", "absent") == {"count": 0, "hits": []}
    assert cli("find", *paths, "--query", "(", "--regex").status == 2
    assert cli("find", *paths, "--query", "").status == 2


def test_a_match_longer_than_a_block_is_found_or_refused(write, monkeypatch):
    corpus = open_corpus(write("a BEGIN" + " x\n" * 400 + " END b" + " y" * 400))
    monkeypatch.setattr(search, "_BLOCK_TOKENS", 32)
    monkeypatch.setattr(search, "PATTERN_REACH", 12)

    def count(pattern):
        return finish(search.search(corpus, Query(pattern, "regex"))).count

    assert count("(?s)BEGIN.*END") == 1
    monkeypatch.setattr(search, "_LONGEST_MATCH", 1000)  # too short for the whole document
    assert count("(?s)BEGIN.*?END") == count("BEGIN[^E]*END") == 1
    with pytest.raises(SettingError, match="must see each document whole"):
        count("(?s)BEGIN.*END")
    monkeypatch.setattr(search, "_LONGEST_MATCH", 100)
    with pytest.raises(SettingError, match="may be longer than 100 tokens"):
        count("(?s)BEGIN.*?END")
