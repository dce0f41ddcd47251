"""The column `loss`: how strange a model finds the opening of each document.

A document is scored alone, as the first window that the method `document` cuts from it.
"""

import sys

import numpy as np

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.column import Numbers
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_lengths, document_starts
from llmexplorer.core.sampling.batches import IGNORED
from llmexplorer.core.scoring.cost import stage_of
from llmexplorer.core.scoring.running import Batch, loaded, losses_of, require_fit
from llmexplorer.core.scoring.scorer import Scorer

_TOKENS_AT_ONCE = 1024


def document_losses(cache: ResultCache) -> Work[Numbers]:
    """Returns NaN for a document in which no target counts."""
    if cache.scorer is None:
        message = "No document has a field 'loss', and the signal of that name needs a model."
        raise SettingError(Problem(Kind.BAD_INPUT, message, Fix("Choose one", asks=("model",))))
    if cache.scorer.only_answers and not len(cache.corpus.tables.answers):
        message = "A loss on answers needs answers, and this text has none."
        fix = Fix("Learn from all tokens", {"loss": "all"})
        raise ExplorerError(Problem(Kind.NO_ANSWERS, message, fix))
    # Whoever asks, a process that has done without torch stays without: the app's must.
    run = cache.run if "torch" in sys.modules else in_process
    return cache.with_runner(run).find(_mean_losses, cache.scorer, may_run_away=True)


def _mean_losses(corpus: Corpus, scorer: Scorer) -> Work[Numbers]:
    model = yield from loaded(scorer.model, scorer.heads, scorer.device)
    require_fit(model, corpus.tokenizer, scorer.max_length)
    openings = _Openings(corpus, scorer)
    widths, means = openings.widths, np.full(corpus.document_count, np.nan)
    # Documents of about one length share a batch, so that little of it is padding.
    waiting = np.argsort(-widths, kind="stable")[: np.count_nonzero(widths)]
    done, total = 0, int(widths.sum())
    stage = stage_of(model.facts, total, scorer.max_length)
    while len(waiting):
        yield Progress(stage, done, total)
        some, waiting = np.split(waiting, [max(1, _TOKENS_AT_ONCE // widths[waiting[0]])])
        losses = losses_of(model, openings.batch_of(some))
        counts = np.count_nonzero(~np.isnan(losses), axis=1)
        means[some] = np.nansum(losses, axis=1, dtype=np.float64) / np.where(counts, counts, np.nan)
        done += int(widths[some].sum())
    return means


class _Openings:
    """Each document's first window: its BOS if it gains one, its tokens, and end-of-text."""

    def __init__(self, corpus: Corpus, scorer: Scorer) -> None:
        self._corpus, self._scorer = corpus, scorer
        self._starts, lengths = document_starts(corpus), document_lengths(corpus)
        if corpus.tokenizer.end_of_text is not None:
            lengths[len(corpus.tables.document_ends) :] += 1  # the last may lack it
        self._gains_bos: Flags = np.full(len(lengths), scorer.bos is not None)
        if scorer.bos is not None and scorer.bos == corpus.tokenizer.bos:
            self._gains_bos = corpus.tokens[self._starts] != scorer.bos  # a template may write it
        self.widths: Indices = (lengths + self._gains_bos - 1).clip(0, scorer.max_length)

    def batch_of(self, documents: Indices) -> Batch:
        corpus, widths = self._corpus, self.widths[documents]
        columns, gains_bos = np.arange(widths.max() + 1), self._gains_bos[documents]
        places = (self._starts[documents] - gains_bos)[:, None] + columns
        inside = places.clip(0, len(corpus) - 1)
        ids = np.asarray(corpus.tokens)[inside].astype(np.int64)
        ids[places >= len(corpus)] = corpus.tokenizer.end_of_text or 0
        ids[gains_bos, 0] = self._scorer.bos or 0
        counts = (columns <= widths[:, None]) & ~_is_among(corpus.tables.masked, inside)
        if self._scorer.only_answers:
            counts &= _is_among(corpus.tables.answers, inside)
        targets = np.where(counts, ids, IGNORED)[:, 1:]
        return ids[:, :-1], targets, np.tile(columns[:-1], (len(documents), 1))


def _is_among(stretches: np.ndarray, places: Indices) -> Flags:
    is_inside: Flags = stretches.view(np.int64).searchsorted(places, "right") % 2 == 1
    return is_inside
