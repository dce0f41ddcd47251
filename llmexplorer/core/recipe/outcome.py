"""Follow a recipe: from a corpus to two sides, laid end to end, and each document's fate."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_lengths
from llmexplorer.core.corpus.duplicates import first_copies
from llmexplorer.core.recipe import mixing
from llmexplorer.core.recipe.findings import Findings
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.recipe.sifting import KEPT, Sifted, first_held_out, sift
from llmexplorer.core.recipe.splitting import (
    FileCounts,
    Pieces,
    count_files,
    cut_by_tokens,
    is_held_out,
    text_hashes,
)
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.stream import Stream


class Fate(IntEnum):
    TRAIN = 0  # also a document that the validation cut falls inside
    VALIDATION = 1
    DROPPED = 2


@dataclass(frozen=True, eq=False)
class Outcome:
    recipe: Recipe  # as in effect
    spec: SamplingSpec
    sifted: Sifted
    training: Pieces  # in order, with repeats
    validation: Pieces | None
    stream: Stream  # training, then validation
    cut: int | None  # the position at which validation starts
    fates: NDArray[np.uint8]
    leaked: Indices  # validation documents whose text is also in training
    validation_count: int  # of documents with that fate
    files: FileCounts | None  # of a cut by tokens
    uses: Indices | None  # with weights: how often each document is in training
    first_copies: Indices | None  # with near copies: what tells the exact ones from them

    @property
    def kept_count(self) -> int:
        """How many documents both sides have, before weights."""
        return len(self.fates) - sum(removal.documents for removal in self.sifted.removals)


def is_same_task(
    recipe: Recipe, spec: SamplingSpec, other_recipe: Recipe, other_spec: SamplingSpec
) -> bool:
    """Tells whether the two have one outcome, as where only max_length differs."""
    return recipe == other_recipe and _what_counts(recipe, spec) == _what_counts(recipe, other_spec)


def _what_counts(recipe: Recipe, spec: SamplingSpec) -> tuple[object, ...]:
    uses_chance = recipe.weight or recipe.shuffle_documents
    return spec.validation, spec.split_at_document, spec.seed if uses_chance else None


def follow(findings: Findings, recipe: Recipe, spec: SamplingSpec) -> Work[Outcome]:
    corpus, recipe = findings.corpus, recipe.in_effect()
    sifted = yield from sift(findings, recipe)
    is_moved = bool(recipe.weight) or recipe.shuffle_documents
    is_changed = (
        is_moved
        or recipe.split_by == "hash"
        or any(removal.documents for removal in sifted.removals)
    )
    kept = _kept_pieces(corpus, sifted, is_changed)
    training, validation = yield from _sides(findings, kept, recipe, spec)

    fates = np.where(sifted.dropped_by == KEPT, Fate.TRAIN, Fate.DROPPED).astype(np.uint8)
    if validation is not None:
        fates[validation.documents] = Fate.VALIDATION
        fates[training.documents[-1:]] = Fate.TRAIN
    files = None
    is_cut = recipe.split_by == "tokens" and corpus.facts.held_out_token is None
    if is_cut and len(training) and validation:
        files = count_files(corpus, training, validation)
    if is_moved and len(training):
        training = yield from _mixed(findings, training, recipe, spec.seed)
    yield Progress("Following the recipe")
    stream = Stream.whole(corpus.tokens, corpus.tables.document_ends)
    if is_changed:
        stream = _stream_of(corpus, training, validation)
        _ = stream.in_corpus_order  # now, so that no view has to wait for it
    cut = None if validation is None else int(training.lengths.sum())
    held_out = np.flatnonzero(fates == Fate.VALIDATION)
    is_hashed = recipe.split_by == "hash" and corpus.facts.held_out_token is None
    can_leak = len(held_out) and not recipe.dedupe and not is_hashed
    return Outcome(
        recipe,
        spec,
        sifted,
        training,
        validation,
        stream,
        cut,
        fates,
        leaked=(yield from _leaked(findings, training, held_out)) if can_leak else held_out[:0],
        validation_count=len(held_out),
        files=files,
        uses=np.bincount(training.documents, minlength=len(fates)) if recipe.weight else None,
        first_copies=(yield from findings.find(first_copies)) if recipe.dedupe == "near" else None,
    )


def _kept_pieces(corpus: Corpus, sifted: Sifted, is_changed: bool) -> Pieces:
    documents = np.flatnonzero(sifted.dropped_by == KEPT)
    if len(corpus) and (not len(documents) or documents[0] >= first_held_out(corpus)):
        last = next(each for each in reversed(sifted.removals) if each.documents)
        raise ExplorerError(
            f"The recipe keeps no document: the step '{last.step}' drops the last "
            f"{last.documents:,}. Loosen it."
        )
    edges = np.append(0, np.cumsum(document_lengths(corpus)))
    can_end = is_changed and corpus.tokenizer.end_of_text is not None
    gets_end = (documents >= len(corpus.tables.document_ends)) & can_end
    return Pieces(documents, edges[documents], edges[documents + 1], gets_end)


def _sides(
    findings: Findings, kept: Pieces, recipe: Recipe, spec: SamplingSpec
) -> Work[tuple[Pieces, Pieces | None]]:
    corpus = findings.corpus
    if corpus.facts.held_out_token is not None:
        is_held = kept.documents >= first_held_out(corpus)
    elif not spec.validation or not len(kept):
        return kept, None
    elif recipe.split_by == "hash":
        hashes = yield from findings.find(text_hashes)
        is_held = is_held_out(hashes[kept.documents], spec.validation)
    else:
        return cut_by_tokens(kept, spec.validation, spec.split_at_document)
    return kept.take(~is_held), kept.take(is_held)


def _mixed(findings: Findings, training: Pieces, recipe: Recipe, seed: int) -> Work[Pieces]:
    corpus = findings.corpus
    if corpus.tokenizer.end_of_text is not None:
        # What the cut leaves of a document now has others after it.
        is_cut = training.stops[-1] < corpus.document(int(training.documents[-1])).stop
        gets_end = np.append(training.gets_end[:-1], training.gets_end[-1] or is_cut)
        training = replace(training, gets_end=gets_end)
    if recipe.weight:
        weights = yield from mixing.weights_of(findings, recipe.weight)
        training = training.take(mixing.passes(training.documents, weights, seed))
        if not len(training):
            raise ExplorerError("The weights leave no training document. Raise one of them.")
    if recipe.shuffle_documents:
        training = training.take(mixing.shuffled_places(len(training), seed))
    return training


def _stream_of(corpus: Corpus, training: Pieces, validation: Pieces | None) -> Stream:
    sides = [training] if validation is None else [training, validation]
    starts, stops, gets_end = (
        np.concatenate([getattr(side, name) for side in sides])
        for name in ("starts", "stops", "gets_end")
    )
    lengths = stops - starts
    document_ends = np.cumsum(lengths + gets_end)
    if validation is not None and len(training) and len(validation):
        runs_on = training.documents[-1] == validation.documents[0] and not training.gets_end[-1]
        if runs_on:
            document_ends = np.delete(document_ends, len(training) - 1)
    ended = np.flatnonzero(gets_end)
    added_at = stops[ended] - 1
    added = np.full(len(ended), corpus.tokenizer.end_of_text or 0, corpus.tokens.dtype)
    if len(ended):
        starts = np.insert(starts, ended + 1, len(corpus) + np.arange(len(ended)))
        lengths = np.insert(lengths, ended + 1, 1)
    offsets = np.append(0, np.cumsum(lengths))
    return Stream(corpus.tokens, starts, offsets, document_ends, added, added_at)


def _leaked(findings: Findings, training: Pieces, held_out: Indices) -> Work[Indices]:
    groups = yield from findings.find(first_copies)
    is_trained_on = np.zeros(len(groups), np.bool_)
    is_trained_on[groups[training.documents]] = True
    leaked: Indices = held_out[is_trained_on[groups[held_out]]]
    return leaked
