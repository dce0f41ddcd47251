"""What a column is, and the pieces from which a computed one is made."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.cache.spreading import for_each_document
from llmexplorer.core.columns.values import Strings, Values
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import texts_in_blocks

# "text" is too large to hold, so rules read it block by block. A "field" may mix all types.
Kind = Literal["number", "string", "text", "field"]
Compute = Callable[[Corpus], Work[NDArray[Any]]]
Measure = Callable[[bytes], object]


@dataclass(frozen=True)
class Column:
    """Its `name` in a rule, its `meaning` in one line, and the work that gives its `values`."""

    name: str
    meaning: str
    kind: Kind
    values: Callable[[ResultCache], Work[Values]]


def computed(name: str, meaning: str, kind: Kind, compute: Compute) -> Column:
    """Returns a column that is computed when it is first asked for, and then cached.

    `compute(corpus)` gives a number or a string for each document, as `kind` says. Its module and
    name are the cache's key, so rename it when its results change.
    """
    return Column(name, meaning, kind, partial(_cached_values, kind, compute))


def _cached_values(kind: Kind, compute: Compute, cache: ResultCache) -> Work[Values]:
    found = yield from cache.find(compute)
    if kind == "number":
        return Values.of_numbers(found)
    distinct, cells = np.unique(found, return_inverse=True)
    return Values.of_strings(Strings.of([each.encode() for each in distinct.tolist()]), cells)


def of_each_text(
    corpus: Corpus, stage: str, measure: Measure, dtype: type, may_run_away: bool = False
) -> Work[NDArray[Any]]:
    """Returns `measure(text)` of each document's UTF-8 as a `dtype`, on the cluster if any.

    `stage` labels the progress. `may_run_away` says that one call might never end.
    """
    arguments = (stage, measure, dtype)
    return for_each_document(corpus, stage, _measure, *arguments, may_run_away=may_run_away)


def _measure(corpus: Corpus, stage: str, measure: Measure, dtype: type) -> Work[NDArray[Any]]:
    results: list[NDArray[Any]] = [np.empty(0, dtype)]
    yield Progress(stage)  # a runaway pattern never gets further
    for documents, texts in texts_in_blocks(corpus):
        results.append(np.array(list(map(measure, texts)), dtype))
        yield Progress(stage, documents.stop, corpus.document_count)
    return np.concatenate(results)
