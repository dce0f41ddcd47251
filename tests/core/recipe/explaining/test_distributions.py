"""Histograms and tallies promise what their rules then do."""

import json
import random
from collections import Counter

import pytest

from llmexplorer import open_corpus
from llmexplorer.core.base.work import finish
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.rules import holds
from llmexplorer.core.recipe.explaining.distributions import MOST_BARS, distribution_of

NUMBERS = {
    "tail": lambda chance: int(chance.lognormvariate(3, 3)),
    "tenths": lambda chance: chance.randrange(-9, 9) / 10,
    "tiny": lambda chance: chance.random() * 1e-9,
    "vast": lambda chance: 10.0 ** chance.randrange(-200, 200),
    "stamp": lambda chance: 1_700_000_000_000 + chance.randrange(50),
    "same": lambda chance: 0,
    "gaps": lambda chance: chance.choice([None, 1, 2.5, 4, "n/a"]),
}
LABELS = ["en", "EN", "", " x", '"q"', "=a", "é", True, None]


@pytest.fixture
def opened(tmp_path):
    chance = random.Random(1)
    records = [
        {"text": "a b", "label": chance.choice(LABELS)}
        | {name: draw(chance) for name, draw in NUMBERS.items()}
        for _ in range(200)
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    return records, ResultCache(open_corpus(tmp_path / "a.jsonl"))


def test_each_edge_counts_what_its_rule_drops(opened):
    records, cache = opened
    for name in NUMBERS:
        histogram = finish(distribution_of(cache, name))
        numbers = [each[name] for each in records if isinstance(each[name], int | float)]
        assert histogram.counts.sum() == len(numbers)
        assert len(histogram.counts) <= MOST_BARS
        assert histogram.is_log == (name == "tail")
        for place, edge in enumerate(histogram.edges):
            assert float(histogram.rule(place, True).value) == edge
            assert histogram.count(place, True) == sum(number < edge for number in numbers)
            assert histogram.count(place, False) == sum(number >= edge for number in numbers)


def test_each_value_counts_what_its_rule_drops(opened):
    records, cache = opened
    tally = finish(distribution_of(cache, "label"))
    labels = ["true" if each["label"] is True else each["label"] for each in records]
    expected = Counter(label for label in labels if label is not None).most_common()
    assert list(zip(tally.values, tally.counts, strict=True)) == expected
    for place, count in enumerate(tally.counts):
        assert finish(holds(cache, str(tally.rule(place)))).sum() == count
    assert finish(distribution_of(cache, "file")).counts.tolist() == [200]
