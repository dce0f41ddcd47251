"""A new column is one line in the registry, and rules, sorting and histograms follow."""

import pytest

from llmexplorer import open_corpus
from llmexplorer.core.base.work import finish
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns import registry
from llmexplorer.core.columns.column import computed, of_each_text
from llmexplorer.core.columns.rules import holds
from llmexplorer.core.columns.sorting import sorted_documents
from llmexplorer.core.recipe.explaining.distributions import distribution_of

RECORDS = '{"text": "b c d", "spaces": 0}\n{"text": "é"}\n{"text": "b a", "spaces": 9}\n'


@pytest.fixture
def measured(monkeypatch):
    """Registers two signals, and returns the texts whose spaces have been counted."""
    texts = []

    def spaces(corpus):
        return of_each_text(corpus, "", lambda text: texts.append(text) or text.count(b" "), int)

    def initials(corpus):
        return of_each_text(corpus, "", lambda text: text.decode()[0], str)

    signals = [computed("spaces", "", "number", spaces), computed("first", "", "string", initials)]
    monkeypatch.setattr(registry, "SIGNALS", signals)
    return texts


def test_a_signal_is_computed_once_and_leaves_its_name_to_a_field(measured, write):
    corpus = open_corpus(write(RECORDS, "a.jsonl"))
    cache = ResultCache(corpus)
    assert list(registry.columns_of(corpus))[5:] == ["spaces", "signal.spaces", "first"]
    assert finish(holds(cache, "spaces > 1")).tolist() == [False, False, True]
    assert not measured
    assert finish(holds(cache, "signal.spaces > 1")).tolist() == [True, False, False]
    assert finish(distribution_of(cache, "signal.spaces")).counts.tolist() == [1, 1, 1]
    assert len(measured) == 3
    spaces = registry.column(corpus, "signal.spaces")
    assert finish(sorted_documents(corpus, spaces, False)).tolist() == [1, 2, 0]


@pytest.mark.parametrize("name", ["first", "signal.first"])
def test_a_string_signal_works_like_a_field(name, measured, write):
    cache = ResultCache(open_corpus(write(RECORDS, "a.jsonl")))
    assert finish(holds(cache, f"{name} = b")).tolist() == [True, False, True]
    assert finish(holds(cache, f"{name} ~ [^b]")).tolist() == [False, True, False]
    tally = finish(distribution_of(cache, name))
    assert (tally.values, tally.counts.tolist()) == (["b", "é"], [2, 1])


def test_each_built_in_column_gives_a_documents_value(write):
    cache = ResultCache(open_corpus(write(RECORDS, "a.jsonl")))
    values = [finish(each.values(cache)).of_document(2) for each in registry.BUILT_IN.values()]
    assert values == ["b a", 2, 1.5, "a.jsonl", 3]
