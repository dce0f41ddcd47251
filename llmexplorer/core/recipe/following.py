"""Follow a recipe: from a corpus to two sides, laid end to end, and each document's fate."""

from dataclasses import replace

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.column import Numbers
from llmexplorer.core.columns.rules import holds
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.recipe.filtering import KEPT, Filtered, filter_documents
from llmexplorer.core.recipe.joining import (
    added_bos,
    stream_of,
    whole_with_end,
    with_bos,
    with_bos_decided,
)
from llmexplorer.core.recipe.leaks import copies_of_validation, twins_among, without
from llmexplorer.core.recipe.mixing.amounts import MOST_REPEATS
from llmexplorer.core.recipe.mixing.chance import split_mix
from llmexplorer.core.recipe.mixing.shares import MixGroup, mixed
from llmexplorer.core.recipe.outcome import Fate, Outcome
from llmexplorer.core.recipe.scoring import with_model
from llmexplorer.core.recipe.settings import (
    BUDGET,
    LEAKS,
    LOW_WEIGHT,
    MIX,
    ZERO_WEIGHT,
    Recipe,
    Step,
    refuse_impossible_mix,
    refuse_steps_beside_characters,
)
from llmexplorer.core.recipe.splits.character_split import split_by_characters
from llmexplorer.core.recipe.splits.hashing import is_held_out, text_hashes
from llmexplorer.core.recipe.splits.source_texts import needs_sources
from llmexplorer.core.recipe.splits.splitting import (
    Side,
    count_files,
    cut_at_token,
    cut_by_tokens,
    cut_inside,
    stored_cut,
)
from llmexplorer.core.recipe.steps.kind import NO_MATCH, Drops, OneReason, first_held_out
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.streams.stream import Stream
from llmexplorer.core.sampling.streams.stretches import Stretches

_FOR_WEIGHTS, _FOR_ORDER = 0, 1 << 63  # added to the seed, so that the two draw apart
_NOTHING_WEIGHS = "The weights leave no training document. Raise one of them."


def follow(
    cache: ResultCache, recipe: Recipe, spec: SamplingSpec, can_mask: bool = True
) -> Work[Outcome]:
    """Filters, splits and mixes the corpus of `cache` as `recipe` says.

    `spec` gives the validation share, the seed and BOS. Without `can_mask`, the documents with a
    turn of weight 0 are left out first.
    """
    corpus, recipe = cache.corpus, recipe.in_effect()
    spec = with_bos_decided(corpus, spec)
    cache = with_model(cache, recipe, spec)
    split = _split_in_effect(corpus, recipe, spec)
    refuse_impossible_mix(recipe)
    if split == "characters":
        refuse_steps_beside_characters(recipe)
    filtered = yield from filter_documents(cache, recipe, can_mask)
    weights = None
    if recipe.weight:
        weights, idle_rules = yield from weights_of(cache, recipe.weight)
        filtered = replace(filtered, idle_rules=(*filtered.idle_rules, *idle_rules))
        filtered = _without_zero_weights(cache, filtered, weights)
    is_moved = recipe.moves_documents
    is_changed = is_moved or split == "hash" or any(each.documents for each in filtered.removals)
    lacks_end = len(corpus.tables.document_ends) < corpus.document_count
    gains_end = is_changed or (spec.by_document and lacks_end and split != "characters")
    kept = _kept_documents(corpus, filtered)
    joined, cut = Stretches.whole(corpus.tokens, corpus.tables.document_ends), None
    validation: Side | None
    if split == "characters":
        joined, cut, token_index = yield from split_by_characters(cache, spec.validation)
        middle = min(corpus.document_of(token_index), len(kept) - 1)
        training, validation = cut_inside(_side(cache, kept, False), middle, token_index)
    else:
        training, validation = yield from _sides(cache, kept, gains_end, split, spec)

    held_out, files, uses = _held_out(training, validation), None, None
    has_copies = not any(step.kind.leaves_no_copies for step in recipe.steps())
    can_leak = len(held_out) and has_copies and (split != "hash" or needs_sources(corpus))
    keeps_leaks = recipe.keep_leaks or _has_stored_sides(corpus, recipe, spec)
    if validation and len(training) and split == "tokens":
        files = count_files(cache, training, validation)
    if validation and can_leak and not keeps_leaks:
        copies = yield from copies_of_validation(training, held_out)
        if copies:
            filtered, is_changed = filtered.with_drops(cache, LEAKS, copies), True
            training, validation = without(training, copies), without(validation, copies)
            gets_end = _side(cache, validation.documents, gains_end=True).gets_end
            validation = replace(validation, gets_end=gets_end)
    groups: tuple[MixGroup, ...] = ()
    if recipe.has_mix and not len(training) and split != "hash":  # a check tells of that split
        raise ExplorerError("There is no training document to mix.")
    if is_moved and len(training):
        training = _with_last_ended(training)
        if recipe.has_mix:
            lengths = training.lengths() + added_bos(training, spec)
            places, groups, idle_rules = yield from mixed(
                training, lengths, recipe.mix, recipe.budget, spec.seed
            )
            training = training.take(places)
            filtered = replace(filtered, idle_rules=(*filtered.idle_rules, *idle_rules))
        training = _weighted_and_shuffled(training, weights, recipe.shuffle_documents, spec.seed)
    if recipe.weight or recipe.has_mix:
        uses = np.bincount(training.documents, minlength=corpus.document_count)
        is_unused = uses == 0
        if validation:
            is_unused[validation.documents] = False
            # Of a document that the cut falls inside, only the end may be left.
            held_out = validation.documents[uses.take(validation.documents) == 0]
        step, why = _step_that_leaves_out(recipe)
        filtered = filtered.with_drops(cache, step, Drops(is_unused, why))
    leaked = held_out[:0]
    if can_leak and not filtered.count_of(LEAKS):
        leaked = held_out[(yield from twins_among(cache, held_out, training.documents)) != NO_MATCH]
    fates = (filtered.dropped_by != KEPT) * np.uint8(Fate.DROPPED)
    fates[held_out] = Fate.VALIDATION
    yield Progress("Following the recipe")
    if is_changed:
        joined = stream_of(corpus, training, validation, is_moved)
    elif gains_end and corpus.tokenizer.end_of_text is not None:
        joined = whole_with_end(corpus, corpus.tokenizer.end_of_text)
    if cut is None and validation is not None:
        cut = len(joined) - int(validation.lengths().sum())
    stream: Stream = joined
    if spec.bos and len(joined):
        stream, cut = with_bos(corpus, joined, cut, spec.by_document)
    return Outcome(
        cache,
        recipe,
        spec,
        filtered,
        training,
        validation,
        stream,
        cut,
        fates,
        leaked=leaked,
        validation_count=len(held_out),
        files=files,
        uses=uses,
        mix=groups,
    )


def _split_in_effect(corpus: Corpus, recipe: Recipe, spec: SamplingSpec) -> str | None:
    """Returns "files" where validation has its own, else `split_by`, or None without a share."""
    if corpus.facts.held_out_token is not None:
        return "files"
    return recipe.split_by if spec.validation and len(corpus) else None


def _kept_documents(corpus: Corpus, filtered: Filtered) -> Indices:
    documents = np.flatnonzero(filtered.dropped_by == KEPT)
    drops = [each for each in filtered.removals if each.documents]
    if drops and (not len(documents) or documents[0] >= first_held_out(corpus)):
        raise ExplorerError(
            f"The recipe keeps no {'training ' if len(documents) else ''}document: the step "
            f"'{drops[-1].step}' drops the last {drops[-1].documents:,}. Loosen it."
            + "".join(f" {each.message}" for each in filtered.unfit)
        )
    return documents


def _side(cache: ResultCache, documents: Indices, gains_end: bool) -> Side:
    corpus = cache.corpus
    gets_end = np.zeros(len(documents), np.bool_)
    if gains_end and corpus.tokenizer.end_of_text is not None:
        gets_end[-1:] = documents[-1:] >= len(corpus.tables.document_ends)
    return Side(cache, documents, gets_end)


def _sides(
    cache: ResultCache, kept: Indices, gains_end: bool, split: str | None, spec: SamplingSpec
) -> Work[tuple[Side, Side | None]]:
    if split in (None, "tokens") and (cut := stored_cut(cache.corpus, spec)) is not None:
        return cut_at_token(_side(cache, kept, gains_end), cut)
    if split == "files":
        is_held = kept >= first_held_out(cache.corpus)
    elif split == "hash":
        is_held = is_held_out((yield from cache.find(text_hashes)), spec.validation).take(kept)
    elif split == "tokens":
        side = _side(cache, kept, gains_end)
        return cut_by_tokens(side, spec.validation, spec.cuts_at_document)
    else:
        return _side(cache, kept, gains_end), None
    training, validation = kept.compress(~is_held), kept.compress(is_held)
    return _side(cache, training, gains_end), _side(cache, validation, gains_end)


def _step_that_leaves_out(recipe: Recipe) -> tuple[Step, OneReason]:
    if recipe.mix:
        return MIX, OneReason("mix: not used", "is left out, since its group has its share")
    if recipe.has_mix:
        return BUDGET, OneReason("budget: not used", "is left out, since the budget is reached")
    why = OneReason("weight: not used", "is left out by chance, since its weight is below 1")
    return LOW_WEIGHT, why


def _with_last_ended(training: Side) -> Side:
    corpus = training.cache.corpus
    if corpus.tokenizer.end_of_text is not None:
        # What the cut leaves of a document now has others after it.
        last = int(training.documents[-1])
        is_ended = last < len(corpus.tables.document_ends)
        is_whole = is_ended and training.tokens(-1).stop == corpus.document(last).stop
        gets_end = np.append(training.gets_end[:-1], not is_whole)
        training = replace(training, gets_end=gets_end)
    return training


def _weighted_and_shuffled(
    training: Side, weights: Numbers | None, shuffles: bool, seed: int
) -> Side:
    if weights is not None:
        training = training.take(passes(training.documents, weights, seed))
        if not len(training):
            raise ExplorerError(_NOTHING_WEIGHS)
    if shuffles:
        training = training.take(shuffled_places(len(training), seed))
    return training


def _without_zero_weights(cache: ResultCache, filtered: Filtered, weights: Numbers) -> Filtered:
    """They go before the split, so that no share of them is held out."""
    is_unwanted, held_out = weights == 0, first_held_out(cache.corpus)
    is_unwanted[held_out:] = False
    is_left = filtered.dropped_by[:held_out] == KEPT
    if is_left.any() and is_unwanted[:held_out][is_left].all():
        raise ExplorerError(_NOTHING_WEIGHS)
    why = OneReason("weight: 0", "is dropped, since its weight is 0")
    return filtered.with_drops(cache, ZERO_WEIGHT, Drops(is_unwanted, why))


def _held_out(training: Side, validation: Side | None) -> Indices:
    """Returns the validation documents. One that the cut falls inside counts as training."""
    if not validation:
        return training.documents[:0]
    is_shared = len(training) and training.documents[-1] == validation.documents[0]
    return validation.documents[1:] if is_shared else validation.documents


def _has_stored_sides(corpus: Corpus, recipe: Recipe, spec: SamplingSpec) -> bool:
    """Tells whether these are the sides of a reopened export, which stay as they were written."""
    made_with = corpus.facts.made_with
    if made_with is None or recipe.validation_from or recipe.split_by != "tokens":
        return False
    return corpus.facts.held_out_token is not None or spec.validation == made_with["validation"]


def weights_of(
    cache: ResultCache, weight: tuple[tuple[str, float], ...]
) -> Work[tuple[Numbers, list[str]]]:
    """Returns each document's weight, and the rules that hold for no document.

    The weight is that of the first rule that holds, or else 1.
    """
    weights, idle_rules = np.ones(cache.corpus.document_count), []
    for rule, value in reversed(weight):
        holding = yield from holds(cache, rule)
        weights[holding] = value
        if not holding.any():
            idle_rules.append(rule)
    return weights, idle_rules[::-1]


def passes(documents: Indices, weights: Numbers, seed: int) -> Indices:
    """Returns places in `documents`: all that are used once, then all that are used again, ...

    >>> passes(np.arange(3), weights=np.array([2.0, 0.0, 1.0]), seed=0).tolist()
    [0, 2, 0]
    """
    fractions, wholes = np.modf(weights[documents])
    chances = (split_mix(seed + _FOR_WEIGHTS, documents) >> np.uint64(11)) / 2**53
    uses = wholes.astype(np.int64) + (chances < fractions)
    if uses.sum() - len(uses) > MOST_REPEATS:
        raise SettingError(
            f"The weights ask for {uses.sum() - len(uses):,} repeats of documents, and the limit "
            f"is {MOST_REPEATS:,}. Lower them, or train for more epochs."
        )
    found = [np.flatnonzero(uses)]
    while len(found[-1]):
        found.append(found[-1][uses[found[-1]] > len(found)])
    return np.concatenate(found)


def shuffled_places(count: int, seed: int) -> Indices:
    return np.argsort(split_mix(seed + _FOR_ORDER, np.arange(count)))  # no two draws are equal
