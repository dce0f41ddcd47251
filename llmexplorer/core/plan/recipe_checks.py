"""What makes a validation side untrustworthy, and what a recipe's steps have to report."""

from collections.abc import Iterator
from typing import Any

from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.units import counted
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.recipe.joining import bos_token
from llmexplorer.core.recipe.outcome import Outcome

_TOLERATED_EXCESS = 0.1  # of all the tokens that a mix asks for
_TOLERATED_RISK = 0.05  # that a hash split, offered as a fix, leaves a side empty


def recipe_problems(plan: Plan, corpus: Corpus) -> list[Problem]:
    """Returns the gravest first. It is instant: `follow` has done the counting."""
    outcome = plan.outcome
    if outcome is None:
        return list(_end_only_in_validation(plan, corpus))
    if empty_side := side_left_empty(plan):
        return [empty_side, *outcome.filtered.warnings]
    return [
        *_leaks(outcome),
        *_few_files(outcome),
        *_coarse_mix(outcome),
        *_end_only_in_validation(plan, corpus),
        *outcome.filtered.warnings,
    ]


def side_left_empty(plan: Plan) -> Problem | None:
    """Returns the problem of a hash split that gives every document to one side."""
    outcome = plan.outcome
    if outcome is None or outcome.validation is None or outcome.recipe.split_by != "hash":
        return None
    if len(outcome.training) and len(outcome.validation):
        return None
    name = "validation" if len(outcome.training) else "training"
    message = (
        f"The {name} side is empty: whole documents are divided by chance, "
        f"with only {counted(outcome.kept_count, 'document')} to divide."
    )
    fix = Fix("Split by tokens", {"split_by": "tokens"})
    return Problem(Kind.EMPTY_SIDE, message, fix, {"side": name}, True)


def _leaks(outcome: Outcome) -> Iterator[Problem]:
    count = len(outcome.leaked)
    if count and outcome.validation:
        message = (
            f"{count:,} of {counted(outcome.validation_count, 'validation document')} "
            f"{'is' if count == 1 else 'are'} also in training, so the validation loss will "
            f"look better than it is."
        )
        fix = Fix("Drop exact copies", {"dedupe": "exact"})
        yield Problem(Kind.LEAKED_DOCUMENTS, message, fix, {"documents": count})


def _coarse_mix(outcome: Outcome) -> Iterator[Problem]:
    wanted = sum(group.tokens_wanted for group in outcome.mix)
    for group in outcome.mix:
        if group.tokens_after - group.tokens_wanted > _TOLERATED_EXCESS * wanted:
            whose = f"'{group.rule}'" if group.rule else group.name
            message = (
                f"Documents are used whole, so training has {group.tokens_after:,} tokens from "
                f"{whose} where {group.tokens_wanted:,} were asked for. Use shorter documents, "
                f"such as paragraphs, or a larger budget."
            )
            facts = {"tokens": group.tokens_after, "wanted": group.tokens_wanted}
            yield Problem(Kind.COARSE_MIX, message, facts=facts)


def _few_files(outcome: Outcome) -> Iterator[Problem]:
    files = outcome.files
    if files is None or min(files.training, files.validation) == files.kept:
        return
    name, end = ("validation", "last")
    count = files.validation
    if files.training < files.validation:
        name, end, count = "training", "first", files.training
    message = (
        f"The {name} side comes from only the {end} {count:,} of {files.kept:,} files, which "
        f"may be unlike the rest."
    )
    share, documents = outcome.spec.validation, outcome.kept_count
    fix = None
    if share**documents + (1 - share) ** documents < _TOLERATED_RISK:
        changes: dict[str, Any] = {"split_by": "hash"}
        if outcome.spec.split_at_document:
            changes["split_at_document"] = False
        fix = Fix("Hold out scattered documents", changes)
    else:
        message += " With a document for each paragraph, validation could draw on them all."
    yield Problem(Kind.FEW_FILES, message, fix, {"side": name, "files": count, "of": files.kept})


def _end_only_in_validation(plan: Plan, corpus: Corpus) -> Iterator[Problem]:
    stream, end_of_text = plan.stream, corpus.tokenizer.end_of_text
    if not (plan.validation and plan.training.token_count and len(stream.document_ends)):
        return
    if plan.spec.bos and bos_token(corpus) == end_of_text:  # then training starts with one
        return
    first_end, cut = int(stream.document_ends[0]), plan.validation.first_token
    if first_end <= cut or stream.read(range(first_end - 1, first_end))[0] != end_of_text:
        return
    if corpus.facts.ends_are_unmarked and end_of_text in stream.read(range(cut)):
        return
    message = (
        "End-of-text occurs only in validation, so the model is tested on a token that it never "
        "saw in training."
    )
    is_by_tokens = not plan.outcome or plan.outcome.recipe.split_by == "tokens"
    fix = None
    if is_by_tokens and first_end < len(stream):
        fix = Fix("Cut between documents", {"split_at_document": True})
    yield Problem(Kind.END_ONLY_IN_VALIDATION, message, fix)
