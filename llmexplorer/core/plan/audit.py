"""Find the windows that would teach a model nothing, or the wrong thing."""

from typing import Any

import numpy as np

from llmexplorer.core.base.arrays import Indices, blocks
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_lengths, document_starts
from llmexplorer.core.plan.checks import GPT2_CONTEXT
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.plan.rows import answers_on, corpus_edges_in_loss, has_masks, stretches_on
from llmexplorer.core.recipe.joining import own_bos
from llmexplorer.core.recipe.outcome import Fate
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.methods.tracks import tracks_at, windows_holding
from llmexplorer.core.sampling.windows import Ranges, Windows

LISTED_WINDOWS = 100  # in a finding's facts
_NAMED_WINDOWS = 5  # in its message
_STAGE = "Checking the masks"


def audit(corpus: Corpus, plan: Plan) -> Work[list[Problem]]:
    """Returns the findings. The facts of each are its `count`, `side` and first `windows`."""
    spec, is_templated = plan.spec, corpus.facts.is_templated
    checks = [
        (_without_targets, is_templated and has_masks(corpus, spec)),
        (_cut_answers, is_templated and (spec.loss == "answers" or spec.by_document)),
        (_doubled_starts, corpus.facts.ends_are_unmarked or spec.bos),
    ]
    findings = []
    for check, applies in checks:
        for side in plan.sides:
            if applies and side.count and (finding := (yield from check(corpus, plan, side))):
                findings.append(finding)
    return findings


def _without_targets(corpus: Corpus, plan: Plan, side: Windows) -> Work[Problem | None]:
    runs, in_loss = [], corpus_edges_in_loss(corpus, plan.spec.loss)
    for starts, stops in stretches_on(in_loss, plan.stream, side):
        runs.append(windows_holding(side, tracks_at(side, starts), Ranges(starts - 1, stops - 1)))
        yield Progress(_STAGE)
    taught = Ranges.union(runs)
    count = side.count - taught.size
    if not count:
        return None
    message = (
        f"{_counted_on(plan, side, count, 'window')} {'has' if count == 1 else 'have'} no "
        f"target: every label is -100, and a batch of such windows has a loss of NaN."
    )
    fix = Fix("Learn from all tokens", {"loss": "all"})
    if plan.spec.loss == "all" or _has_an_answer_in_each_document(corpus, plan):
        fix = _whole_documents(corpus, plan)
    return _finding(Kind.NO_TARGET, message, fix, plan, side, count, taught.gaps(side.count))


def _cut_answers(corpus: Corpus, plan: Plan, side: Windows) -> Work[Problem | None]:
    """Finds the answers whose end is in no span that also has their document's start."""
    spec, count, runs = plan.spec, 0, []
    edges = plan.stream.document_edges(range(side.first_token, side.end_token))
    for starts, stops in answers_on(corpus, plan.stream, side):
        documents = edges.searchsorted(starts, "right") - 1
        tracks, beginnings = tracks_at(side, starts), edges[documents]
        span = np.minimum((beginnings - tracks.origins) // tracks.step, tracks.span_counts - 1)
        edge = tracks.origins + span * tracks.step + spec.max_length  # that span's last target
        is_only_the_end = starts == edges[documents + 1] - 1  # end-of-text, apart from an answer
        is_cut = (stops - 1 > edge) & ~is_only_the_end
        count += int(is_cut.sum())
        last_inputs = Ranges(edge[is_cut] - 1, edge[is_cut])
        runs.append(windows_holding(side, tracks_at(side, starts[is_cut]), last_inputs))
        yield Progress(_STAGE)
    if not count:
        return None
    its = "its" if count == 1 else "their"
    message = f"{_counted_on(plan, side, count, 'answer')} {'is' if count == 1 else 'are'} cut "
    if spec.by_document and spec.truncate:
        message += f"before {its} end by truncation, so the model does not learn to finish."
    else:
        message += f"before {its} end by a window's edge, so the rest loses the prompt's start."
    fix = _whole_documents(corpus, plan)
    return _finding(Kind.CUT_ANSWER, message, fix, plan, side, count, Ranges.union(runs))


def _doubled_starts(corpus: Corpus, plan: Plan, side: Windows) -> Work[Problem | None]:
    stream, markers = plan.stream, _start_markers(corpus)
    edges = stream.document_edges(range(side.first_token, side.end_token))
    count, runs, is_in_the_text = 0, [], not plan.spec.bos
    has_own_bos = own_bos(corpus) is not None  # with it, an empty document is two such tokens
    for block in blocks(range(len(edges) - 1), 4):
        own = edges[block.start : block.stop + 1]
        starts = own[:-1][np.diff(own) > 1 + has_own_bos]
        for column in (0, 1):
            starts = starts[np.isin(stream.take(starts + column), markers)]
        count += len(starts)
        runs.append(windows_holding(side, tracks_at(side, starts), Ranges(starts, starts + 1)))
        second = corpus.tokens.take(stream.token_indices(starts) + 1, mode="clip")
        if corpus.facts.ends_are_unmarked or has_own_bos:
            is_in_the_text |= bool(np.isin(second, markers).any())
        yield Progress(_STAGE)
    if not count:
        return None
    message = (
        f"{_counted_on(plan, side, count, 'document')} {'starts' if count == 1 else 'start'} "
        f"with two end-of-text or start-of-text tokens, which a prompt will not have."
    )
    fix = Fix(
        "Put nothing in front" if has_own_bos else "Add no end-of-text in front", {"bos": False}
    )
    if is_in_the_text:
        fix = Fix("Write only one", asks=("template",))
    return _finding(Kind.DOUBLED_START, message, fix, plan, side, count, Ranges.union(runs))


def _start_markers(corpus: Corpus) -> list[int]:
    tokenizer = corpus.tokenizer
    markers = [each for each in (tokenizer.end_of_text, tokenizer.bos) if each is not None]
    bos = (tokenizer.chat_settings or {}).get("bos_token", "").encode()
    if bos and bos in tokenizer.vocabulary.pieces:
        markers.append(tokenizer.vocabulary.pieces.index(bos))
    return markers


def _kept(plan: Plan, of_each_document: Indices) -> Indices:
    if plan.outcome is None:
        return of_each_document
    return of_each_document.compress(plan.outcome.fates != Fate.DROPPED)


def _has_an_answer_in_each_document(corpus: Corpus, plan: Plan) -> bool:
    ends = np.append(0, np.cumsum(document_lengths(corpus)))
    counts = np.diff(corpus.tables.answers.view(np.int64)[::2].searchsorted(ends))
    return bool(_kept(plan, counts).all())


def _whole_documents(corpus: Corpus, plan: Plan) -> Fix:
    """Returns the change after which each document lies whole in one window."""
    spec, recipe = plan.spec, plan.outcome.recipe if plan.outcome else Recipe()
    lengths = _kept(plan, document_lengths(corpus))
    gained, own = int(bool(spec.bos)), own_bos(corpus)
    if own is not None and (corpus.tokens.take(_kept(plan, document_starts(corpus))) == own).all():
        gained = 0
    needed = int(lengths.max()) - 1 + gained
    changes: dict[str, Any] = {} if spec.by_document else {"method": "document"}
    if needed <= spec.max_length:
        return Fix("Keep documents apart", changes or {"loss": "all"})
    if needed > GPT2_CONTEXT and recipe.split_by != "characters":
        for max_length in (spec.max_length, max(spec.max_length, GPT2_CONTEXT)):
            most_tokens = max_length - gained  # a rule does not count end-of-text
            if np.count_nonzero(lengths - 1 > most_tokens) * 2 >= len(lengths):
                continue
            changes["drop_if"] = (*recipe.drop_if, f"tokens > {most_tokens}")
            if max_length == spec.max_length:
                return Fix("Drop the longer documents", changes)
            label = f"Use {max_length}, and drop the longer"
            return Fix(label, changes | {"max_length": max_length})
    label = f"Use max_length {needed}" + (", by document" if changes else "")
    return Fix(label, changes | {"max_length": needed})


def _counted_on(plan: Plan, side: Windows, count: int, noun: str) -> str:
    return counted(count, noun if side is plan.training else f"validation {noun}")


def _finding(
    kind: Kind, message: str, fix: Fix, plan: Plan, side: Windows, count: int, runs: Ranges
) -> Problem:
    starts, stops = (edge[runs.starts < runs.stops][:LISTED_WINDOWS].tolist() for edge in runs)
    windows = [each for run in map(range, starts, stops) for each in run[:LISTED_WINDOWS]]
    if windows:
        named = ", ".join(map(str, windows[:_NAMED_WINDOWS]))
        more = " and more" if len(windows) > _NAMED_WINDOWS else ""
        message += f" See {'window' if len(windows) == 1 else 'windows'} {named}{more}."
    name = "training" if side is plan.training else "validation"
    facts = {"count": count, "side": name, "windows": windows[:LISTED_WINDOWS]}
    return Problem(kind, message, fix, facts)
