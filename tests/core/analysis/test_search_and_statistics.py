import base64
import random
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llmexplorer import get_tokenizer, open_corpus
from llmexplorer.core.analysis import search
from llmexplorer.core.analysis.search import Query
from llmexplorer.core.analysis.statistics import compute_statistics
from llmexplorer.core.base.work import finish
from llmexplorer.core.corpus.building import corpus_of_text
from llmexplorer.core.plan.plan import count_crossing_windows, plan_for
from llmexplorer.core.sampling.spec import SamplingSpec
from tests.support import EOT, SAMPLE, SAMPLE_TEXT, gpt2_ids, plain_windows, reference_gpt2

letters = st.sampled_from(["a", "A", "b", " ", "\n", "é", "É", "潮", "🙂", "the"])


def corpus_of(text):
    return finish(corpus_of_text(text, get_tokenizer()))


def plain_hits(text, pattern, flags=0):
    ends = list(accumulate(map(len, reference_gpt2().decode_tokens_bytes(gpt2_ids(text)))))
    spans = [match.span() for match in re.finditer(pattern, text, flags) if match[0]]
    offsets = [[len(text[:edge].encode()) for edge in span] for span in spans]
    return [[bisect_right(ends, start), bisect_left(ends, stop) + 1] for start, stop in offsets]


def found(text, query, block):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_BLOCK_TOKENS", block)
        patch.setattr(search, "PATTERN_REACH", 12)
        hits = finish(search.search(corpus_of(text), query))
    assert hits.count == len(hits.listed) == hits.density.sum()
    return hits.listed[:, :2].tolist()


@settings(max_examples=300)
@given(
    st.lists(letters, max_size=80),
    st.lists(letters, min_size=1, max_size=3),
    st.booleans(),
    st.integers(1, 9),
)
def test_text_is_found_across_tokens_and_blocks(parts, wanted, ignore_case, block):
    text, query = "".join(parts), "".join(wanted)
    expected = plain_hits(text, re.escape(query), re.IGNORECASE * ignore_case)
    assert found(text, Query(query, "text", ignore_case), block) == expected


@pytest.mark.parametrize(
    "pattern", [r"\d+", r"^\w", r"\A.", r".\Z", r"e\b", r"x*", r"(?<=h)e", r"[^.]+", r"[一-鿿]+"]
)
def test_patterns(pattern):
    assert found(SAMPLE_TEXT, Query(pattern, "regex"), 7) == plain_hits(SAMPLE_TEXT, pattern, re.M)


def test_id_sequences_do_not_overlap():
    assert found(" a" * 7, Query("257 257", "ids"), 3) == [[0, 2], [2, 4], [4, 6]]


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


def test_the_stats_command(cli_json):
    result, counts = cli_json("stats", SAMPLE), Counter(gpt2_ids(SAMPLE_TEXT))
    assert (result["tokens"], result["distinct_tokens"]) == (counts.total(), len(counts))
    expected = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:100]
    assert [(each["id"], each["count"]) for each in result["top_tokens"]] == expected
    assert result["bytes_per_token"] == round(len(SAMPLE_TEXT.encode()) / counts.total(), 4)


@given(st.lists(st.sampled_from(["a", "b", "a b", "b a", ""]), min_size=1, max_size=12))
def test_duplicates_match_a_plain_count(texts):
    statistics = finish(compute_statistics(corpus_of("<|endoftext|>".join(texts))))
    repeated = {text: n for text, n in Counter(filter(None, texts)).items() if n > 1}
    assert {texts[group[0]]: group[2] for group in statistics.duplicates.groups} == repeated
    assert statistics.duplicates.extra_copies == sum(repeated.values()) - len(repeated)


def test_a_dip_points_at_the_garbled_text(write):
    noise = base64.b64encode(random.Random(0).randbytes(9000)).decode()
    corpus = open_corpus(write(SAMPLE_TEXT * 900 + noise + SAMPLE_TEXT * 900))
    statistics = finish(compute_statistics(corpus))
    start = int(statistics.stretch_starts[statistics.bytes_per_token.argmin()])
    assert corpus.text(start, start + 50) in noise


@given(
    st.lists(st.sampled_from([" a", " a", "<|endoftext|>"]), max_size=40),
    st.integers(1, 6),
    st.integers(1, 8),
)
def test_crossing_windows_match_a_plain_loop(parts, max_length, stride):
    corpus = corpus_of("".join(parts))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("llmexplorer.core.base.arrays.BLOCK_VALUES", 3)
        for side in plan_for(corpus, SamplingSpec(max_length, stride, validation=0.4)).sides:
            windows = plain_windows(
                corpus.ids(side.first_token, side.end_token), max_length, stride
            )
            expected = sum(EOT in inputs for inputs, _ in windows)
            assert finish(count_crossing_windows(corpus, side)) == expected
