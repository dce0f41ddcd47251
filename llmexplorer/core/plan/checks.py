"""What is wrong with a plan, each problem with the change of settings that mends it."""

from collections.abc import Iterator
from typing import Any

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.units import counted
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_lengths
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.plan.recipe_checks import recipe_problems, side_left_empty
from llmexplorer.core.recipe.joining import bos_token, own_bos
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.shuffle import MOST_SHUFFLED_WINDOWS, too_many_to_shuffle
from llmexplorer.core.sampling.windows import Windows

GPT2_CONTEXT = 1024


def find_problems(plan: Plan, corpus: Corpus | None = None) -> list[Problem]:
    """Returns the gravest first. With the corpus, also those of its tokenizer and documents."""
    of_recipe = recipe_problems(plan, corpus) if corpus is not None else []
    lacking = [*_no_end_of_text(plan, corpus), *_no_answers(plan, corpus)] if corpus else []
    if of_recipe and side_left_empty(plan):
        return [*lacking, *of_recipe, *_questionable_windows(plan, corpus)]
    return [
        *lacking,
        *_too_short(plan, corpus),
        *_questionable_windows(plan, corpus),
        *_lone_document(plan, corpus),
        *of_recipe,
        *_unpacked_answers(plan, corpus),
    ]


def refuse_what_the_corpus_lacks(plan: Plan, corpus: Corpus) -> None:
    """Raises where counts would mean nothing: there are no answers, or no end-of-text token."""
    for problem in [*_no_end_of_text(plan, corpus), *_no_answers(plan, corpus)]:
        raise ExplorerError(problem)


def find_problems_without_windows(plan: Plan, corpus: Corpus) -> list[Problem]:
    """Returns the problems that remain where the trainer cuts its own windows."""
    problems = [*_lone_document(plan, corpus), *recipe_problems(plan, corpus)]
    if not all(side.token_count for side in plan.sides) and not side_left_empty(plan):
        name = "validation" if plan.training.token_count else "training"
        message = f"The {name} side has no token."
        fix = _holding_nothing_out(plan, corpus) if plan.validation else None
        problems.insert(0, Problem(Kind.SHORT_SIDE, message, fix, {"tokens": 0}, True))
    return [*_no_end_of_text(plan, corpus), *problems]


def _no_end_of_text(plan: Plan, corpus: Corpus) -> Iterator[Problem]:
    spec, tokenizer = plan.spec, corpus.tokenizer
    lacks_bos = spec.bos and bos_token(corpus) is None
    if tokenizer.end_of_text is not None or not (spec.by_document or lacks_bos):
        return
    changes: dict[str, Any] = {"method": "sliding"} if spec.by_document else {}
    if spec.by_document and spec.truncate:
        changes["truncate"] = False
    if spec.trim:
        changes["trim"] = False
    if lacks_bos:
        changes["bos"] = False
    use = "end documents and pad windows with" if spec.by_document else "put before each document"
    message = (
        f"{tokenizer.name} has no end-of-text token to {use}. Choose another tokenizer, or do "
        f"without."
    )
    fix = Fix("Use sliding windows" if spec.by_document else "Put nothing in front", changes)
    yield Problem(Kind.NO_END_OF_TEXT, message, fix, {}, True)


def _no_answers(plan: Plan, corpus: Corpus) -> Iterator[Problem]:
    if plan.spec.loss != "answers" or len(corpus.tables.answers):
        return
    advice = "Open records with a template, such as alpaca or chatml"
    if corpus.is_from_token_files:
        advice = "Token files do not say where they are: open the records with their template"
    message = f"A loss on answers needs answers, and this text has none. {advice}, or learn all."
    yield Problem(Kind.NO_ANSWERS, message, Fix("Learn from all tokens", {"loss": "all"}), {}, True)


def _unpacked_answers(plan: Plan, corpus: Corpus | None) -> Iterator[Problem]:
    if corpus is None or plan.spec.by_document or not len(corpus.tables.answers):
        return
    if corpus.tokenizer.end_of_text is None:  # then it cannot be packed
        return
    prompts = " and learn the prompts too" if plan.spec.loss == "all" else ""
    message = f"These records have answers, and sliding windows cut across them{prompts}."
    changes: dict[str, Any] = {"method": "pack", "loss": "answers"}
    # Windows shorter than the records would part the answers from their prompts.
    needed = min(int(document_lengths(corpus).max()) - 1 + bool(plan.spec.bos), GPT2_CONTEXT)
    if needed > plan.spec.max_length:
        changes["max_length"] = needed
    yield Problem(Kind.UNPACKED_ANSWERS, message, Fix("Pack, and learn the answers", changes))


def _recipe_of(plan: Plan) -> Recipe:
    return plan.outcome.recipe if plan.outcome else Recipe()


def _has_named_validation(corpus: Corpus | None) -> bool:
    return corpus is not None and corpus.facts.held_out_token is not None


def _holding_nothing_out(plan: Plan, corpus: Corpus | None) -> Fix | None:
    if _has_named_validation(corpus):
        return None
    if _recipe_of(plan).split_by != "tokens":  # which is refused without a share
        return Fix("Hold nothing out", {"validation": 0, "split_by": "tokens"})
    return Fix("Hold nothing out", {"validation": 0})


def _too_short(plan: Plan, corpus: Corpus | None) -> Iterator[Problem]:
    spec, training = plan.spec, plan.training
    if spec.by_document and not all(side.count for side in plan.sides):
        yield _nothing_to_predict(plan, corpus)
    elif plan.validation and not (training.count and plan.validation.count):
        yield _short_side(plan, plan.validation, corpus)
    elif not training.count:
        facts = {"tokens": training.token_count, "needed": spec.max_length + 1}
        is_less = plan.outcome and len(plan.stream) < len(plan.stream.corpus_tokens)
        subject = "What the recipe keeps" if is_less else "The text"
        advice = "Loosen the recipe." if is_less else "Add more text."
        message = f"{subject} is too short for a window: {_lack(training)}"
        fix = _shorter_windows(plan, training)
        yield Problem(Kind.NO_WINDOW, message if fix else f"{message} {advice}", fix, facts, True)
    elif not training.batch_count:
        message = (
            f"No full batch: the text is too short for batch_size {spec.batch_size:,}. It gives "
            f"{counted(training.count, 'window')}, which drop_last discards."
        )
        fix = Fix("Keep the last batch", {"drop_last": False})
        yield Problem(Kind.NO_FULL_BATCH, message, fix, {"windows": training.count}, True)


def _nothing_to_predict(plan: Plan, corpus: Corpus | None) -> Problem:
    """Says why a method that pads has no window. No max_length would help."""
    side = next(side for side in plan.sides if not side.count)
    name = "training" if side is plan.training else "validation"
    subject = f"The {name} side" if plan.validation else "The text"
    cause = "each of its documents has only one token" if side.token_count else "it has no token"
    message = f"{subject} gives no window: {cause}, and an input with its target takes two."
    facts = {"tokens": side.token_count, "needed": 2}
    if any(other.count for other in plan.sides):
        fix = _holding_nothing_out(plan, corpus)
        return Problem(Kind.SHORT_SIDE, message, fix, {"side": name, **facts}, True)
    if side.token_count > plan.spec.max_length:
        off = {name: False for name in ("truncate", "trim") if getattr(plan.spec, name)}
        changes = {"method": "sliding", **off}
        return Problem(Kind.NO_WINDOW, message, Fix("Use sliding windows", changes), facts, True)
    return Problem(Kind.NO_WINDOW, f"{message} Add more text.", None, facts, True)


def _lack(side: Windows) -> str:
    length = side.spec.max_length
    has = counted(side.token_count, "token")
    return f"it has {has}, and max_length {length:,} needs {length + 1:,}."


def _shorter_windows(plan: Plan, side: Windows) -> Fix | None:
    longest = side.token_count - 1
    if longest < 1:
        return None
    fix = Fix(f"Use max_length {longest}", {"max_length": longest})
    return _giving_a_batch(fix, plan, plan.training.token_count, longest)


def _giving_a_batch(fix: Fix, plan: Plan, training_tokens: int, max_length: int) -> Fix:
    """Returns a fix that also keeps the last batch, where that would be the next problem."""
    window_count = len(range(0, training_tokens - max_length, plan.spec.stride))
    if plan.spec.drop_last and window_count < plan.spec.batch_size:
        return Fix(fix.label, {**fix.changes, "drop_last": False})
    return fix


def _short_side(plan: Plan, validation: Windows, corpus: Corpus | None) -> Problem:
    spec = plan.spec
    shorter = min(plan.sides, key=lambda side: side.token_count)
    name = "validation" if shorter is validation else "training"
    message = f"The {name} side is too short for a window: {_lack(shorter)}"
    fix = _shorter_windows(plan, shorter)
    total = _tokens_to_share(plan, corpus)
    share = _nearest_working_share(spec.validation, total, spec.max_length + 1)
    if share is not None and spec.split_at_document:
        message += f" A share of {share} works if the cut need not fall between documents."
    elif share is not None:
        if fix:
            message += f" A max_length of {fix.changes['max_length']} would work too."
        fix = Fix(f"Hold out {share * 100:g} %", {"validation": share})
        fix = _giving_a_batch(fix, plan, int(total * (1 - share)), spec.max_length)
    facts = {"side": name, "tokens": shorter.token_count, "needed": spec.max_length + 1}
    fix = fix or _holding_nothing_out(plan, corpus)
    return Problem(Kind.SHORT_SIDE, message, fix, facts, True)


def share_that_gives(plan: Plan, corpus: Corpus, needed: int) -> Fix | None:
    """Returns the nearest share that is sure to leave each of two sides `needed` tokens."""
    if not plan.validation or plan.spec.cuts_at_document:
        return None
    share = _nearest_working_share(plan.spec.validation, _tokens_to_share(plan, corpus), needed)
    return None if share is None else Fix(f"Hold out {share * 100:g} %", {"validation": share})


def _tokens_to_share(plan: Plan, corpus: Corpus | None) -> int:
    """Returns 0 where a share does not tell how many tokens each side gets."""
    recipe, total = _recipe_of(plan), plan.sides[-1].end_token
    is_resized = recipe.weight or recipe.has_mix
    if recipe.split_by != "tokens" or is_resized or _has_named_validation(corpus):
        return 0
    if recipe.shuffle_documents:
        total -= 1  # the end-of-text after the cut, which no share divides
    if plan.spec.bos:
        total -= 2  # nor the one at each side's start
        if corpus is not None and own_bos(corpus) is not None:
            total -= len(plan.stream.document_ends)  # nor, at most, one for each document
    return total


def _nearest_working_share(wanted: float, total: int, needed: int) -> float | None:
    shares = (thousandths / 1000 for thousandths in range(1, 1000))
    working = [share for share in shares if needed <= int(total * (1 - share)) <= total - needed]
    return min(working, key=lambda share: abs(share - wanted), default=None)


def _questionable_windows(plan: Plan, corpus: Corpus | None) -> Iterator[Problem]:
    spec = plan.spec
    if spec.shuffle and plan.training.count > MOST_SHUFFLED_WINDOWS:
        yield too_many_to_shuffle(plan.training.count)
    skipped = spec.stride - spec.max_length
    if skipped > 0 and spec.uses_stride:
        yield Problem(
            Kind.SKIPPED_TOKENS,
            f"The stride skips {counted(skipped, 'token')} after each window: never an input.",
            Fix(f"Use stride {spec.max_length}", {"stride": spec.max_length}),
            {"tokens": skipped},
        )
    if spec.max_length > GPT2_CONTEXT and (corpus is None or corpus.tokenizer.name == "gpt2"):
        yield Problem(
            Kind.BEYOND_CONTEXT,
            f"max_length {spec.max_length:,} is beyond GPT-2's context of {GPT2_CONTEXT:,} tokens.",
            Fix(f"Use max_length {GPT2_CONTEXT}", {"max_length": GPT2_CONTEXT}),
            {"context": GPT2_CONTEXT},
        )


def _lone_document(plan: Plan, corpus: Corpus | None) -> Iterator[Problem]:
    if not (plan.validation and plan.spec.cuts_at_document and corpus):
        return
    count = plan.outcome.kept_count if plan.outcome else corpus.document_count
    if count == 1 and _recipe_of(plan).split_by == "tokens" and not _has_named_validation(corpus):
        message = "There is only one document, so the validation cut falls inside it."
        yield Problem(Kind.LONE_DOCUMENT, message)


def dropped_windows_note(windows: Windows) -> Problem | None:
    """Says what drop_last costs. That is no fault, since the book does it too."""
    dropped = windows.count - windows.row_count
    if not dropped or not windows.batch_count:
        return None
    message = f"drop_last leaves out {counted(dropped, 'window')}."
    fix = Fix("Keep", {"drop_last": False})
    return Problem(Kind.DROPPED_WINDOWS, message, fix, {"windows": dropped})
