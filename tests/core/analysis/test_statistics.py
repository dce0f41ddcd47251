import base64
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmexplorer import get_tokenizer, open_corpus
from llmexplorer.core.analysis.statistics import compute_statistics
from llmexplorer.core.base.work import finish
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.plan.plan import count_crossing_windows, plan_for
from llmexplorer.core.sampling.spec import SamplingSpec
from tests.support import EOT, SAMPLE, SAMPLE_TEXT, gpt2_ids, plain_windows


def corpus_of(text):
    return finish(corpus_of_text(text, get_tokenizer()))


def test_the_stats_command(cli_json):
    result, counts = cli_json("stats", SAMPLE), Counter(gpt2_ids(SAMPLE_TEXT))
    assert (result["tokens"], result["distinct_tokens"]) == (counts.total(), len(counts))
    expected = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:100]
    assert [(each["id"], each["count"]) for each in result["top_tokens"]] == expected
    assert result["bytes_per_token"] == round(len(SAMPLE_TEXT.encode()) / counts.total(), 4)


def test_the_shares_that_fit():
    statistics = finish(compute_statistics(corpus_of("a<|endoftext|>b<|endoftext|>c d e f g h")))
    shares = [statistics.shares_that_fit(length) for length in (1, 2, 5, 6)]
    assert shares == [(0, 0), (2 / 3, 0.4), (2 / 3, 0.4), (1, 1)]


@pytest.mark.parametrize(
    ("format_name", "name", "text"),
    [
        ("tokens", "a.jsonl", "a b"),
        ("nanogpt", "a.jsonl", "a<|endoftext|>b"),
        ("llmc", "a.txt", "a<|endoftext|>b"),
    ],
)
def test_an_export_has_the_bytes_per_token_of_its_source(
    cli_json, write, tmp_path, format_name, name, text
):
    source = write(f'{{"text": "{text}"}}\n' * 9, name)
    target = tmp_path / ("out.pt" if format_name == "tokens" else "out")
    cli_json(
        "export", source, "-o", target, "--format", format_name, "--stride", 2, "--max-length", 2
    )
    assert cli_json("stats", target) == cli_json("stats", source)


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
            assert (
                finish(count_crossing_windows(plan_for(corpus, side.spec).stream, side)) == expected
            )
