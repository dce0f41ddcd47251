"""The state in words, for tooltips, the status bar and the summary."""

import re

import numpy as np

from llmexplorer.core.base.units import counted, format_size
from llmexplorer.core.base.visible import escaped_bytes, visible, visible_bytes
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import first_question, overlapping, place_of, text_before_marker
from llmexplorer.core.plan.rows import is_in_loss
from llmexplorer.core.plan.token_uses import id_at, is_added, is_cut_off
from llmexplorer.core.recipe.explaining.fates import reason_of
from llmexplorer.core.recipe.outcome import Fate
from llmexplorer.core.sampling.batches import IGNORED, Batches
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.windows import Span
from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.gui.state.state import State

_OPENING_TOKENS = 64
_CHAT_MARKS = re.compile(r"<\|im_start\|>\w*|<\|im_end\|>")  # every conversation opens alike
_MOST_LISTED = 4  # runs of windows in a tooltip
_LONGEST_SHORT_WINDOW = 32  # about two rows of pieces


def is_long(spec: SamplingSpec) -> bool:
    """Returns whether a window is too long to be followed token by token."""
    return spec.max_length > _LONGEST_SHORT_WINDOW


def window_settings(state: State) -> str:
    """Returns the current window and the settings that cut it, for a caption."""
    spec = state.plan.spec
    choices = {
        f"method {spec.method}": spec.by_document,
        f"max_length {spec.max_length}": True,
        f"stride {spec.stride}": spec.method != "pack",
        "truncate": spec.by_document and spec.truncate,
        "start token": spec.bos,
        f"loss {spec.loss}": spec.loss != "all",
    }
    settings = ", ".join(words for words, counts in choices.items() if counts)
    if state.window_index is None:
        return settings
    return f"{side_prefix(state)}window {state.window_index:,} · {settings}"


def side_prefix(state: State) -> str:
    return "" if state.side is state.plan.training else "validation "


def document_opening(corpus: Corpus, document: range) -> str:
    """Returns the first words, without the runs of spaces that would push them out of a cell."""
    opening = (first_question(corpus, document) or document)[:_OPENING_TOKENS]
    return visible(re.sub(" +", " ", text_before_marker(corpus, opening)).lstrip(" "), " ")


def span_opening(state: State, span: Span) -> str:
    """Returns a span's first words, after an ellipsis if its document starts earlier."""
    corpus, found = state.corpus, state.plan.stream.token_ranges(span.inputs[:_OPENING_TOKENS])
    if not found:
        return ""
    document = corpus.document(corpus.document_of(found[0].start))
    is_first = document.start == found[0].start
    question = first_question(corpus, document) if is_first else None
    shown = (question or found[0])[:_OPENING_TOKENS]
    text = _CHAT_MARKS.sub(" ", text_before_marker(corpus, shown))
    return ("" if is_first else "… ") + visible(" ".join(text.split()), " ")


def corpus_line(corpus: Corpus) -> str:
    so_far = "" if corpus.complete else " so far"
    parts = [visible(corpus.name, " ")]
    if corpus.request and corpus.complete:
        parts.append(corpus.facts.encoding)
        parts += [
            f"template {visible(name, ' ')[:30]}" for name in corpus.facts.report.templates[:2]
        ]
    parts += [
        format_size(corpus.facts.text_bytes),
        counted(len(corpus), "token") + so_far,
        f"{corpus.bytes_per_token:.2f} bytes/token",
        counted(corpus.document_count, "document"),
    ]
    if corpus.cluster:
        parts.append(f"on the cluster at {corpus.cluster}")
    return " · ".join(parts)


def selection_line(state: State) -> str:
    selection = state.selection
    if not selection:
        return ""
    if len(selection) > 1:
        return f"tokens {selection[0]:,}–{selection[-1]:,} ({len(selection):,} selected)"
    place = place_of(state.corpus, selection[0])
    record = f" · record {place.record:,}" if place.record else ""
    page = f" · page {place.page:,}" if place.page else ""
    token_id = state.corpus.tokens[selection[0]]
    line = f"token {selection[0]:,} · ID {token_id}{record}{page} · line {place.line:,}"
    if not state.plan.stream.positions_of(selection[0]):
        return f"{line} · {_why_absent(state, place.document)}"
    return line


def is_dropped(state: State, token_index: int) -> bool:
    outcome = state.outcome
    if outcome is None or state.plan.stream.is_whole:
        return False
    return bool(outcome.fates[state.corpus.document_of(token_index)] == Fate.DROPPED)


def _reason(state: State, document: int) -> str:
    return visible((state.outcome and reason_of(state.outcome, document)) or "", " ")


def token_lines(vocabulary: Vocabulary, token_id: int) -> str:
    piece = vocabulary.pieces[token_id]
    kind = " (special)" if token_id in vocabulary.special_ids else ""
    if token_id == vocabulary.unknown_id:
        kind = " (unknown: the model cannot see what stood here)"
    shown = visible(vocabulary.spelling(token_id)) if piece.isascii() else visible_bytes(piece)
    more = " …" if len(piece) > 24 else ""
    return f"{shown}\nID {token_id}{kind}\nbytes {escaped_bytes(piece[:24])}{more}"


def _why_absent(state: State, document: int) -> str:
    if is_dropped(state, state.corpus.document(document).start):
        return f"in no window ({_reason(state, document)})"
    reason = _reason(state, document)
    return reason or "the split falls here, so this text is tokenized anew"


def token_details(state: State, token_index: int) -> str:
    corpus, positions = state.corpus, state.plan.stream.positions_of(token_index)
    place = place_of(corpus, token_index)
    lines = [
        token_lines(corpus.tokenizer.vocabulary, int(corpus.tokens[token_index])),
        f"token {token_index:,} · document {place.document:,}",
        visible(str(place), " "),
    ]
    if not positions:
        return "\n".join([*lines, _why_absent(state, place.document)])
    lines += filter(None, [_reason(state, place.document)])
    return "\n".join(lines + _uses(state, positions))


def position_details(state: State, position: int) -> str:
    """Returns the details of the token at a position of the stream."""
    stream = state.plan.stream
    if not is_added(stream, position):
        return token_details(state, stream.token_index(position))
    token = token_lines(state.corpus.tokenizer.vocabulary, id_at(stream, position))
    token_index = stream.token_index(position)
    lines = [token, f"added {_why_added(state, position)}, at token {token_index:,}"]
    if state.plan.spec.by_document:
        place = place_of(state.corpus, token_index)
        lines.append(f"document {place.document:,} · {visible(str(place), ' ')}")
    return "\n".join(lines + _uses(state, [position]))


def _why_added(state: State, position: int) -> str:
    plan, token_index = state.plan, state.plan.stream.token_index(position)
    if plan.spec.bos and position + 1 in plan.stream.positions_of(token_index):
        return "as the start token"
    is_plain = plan.outcome is None or plan.outcome.recipe.is_empty
    return "to end the document" if plan.spec.by_document and is_plain else "by the recipe"


def _uses(state: State, positions: list[int]) -> list[str]:
    plan, first = state.plan, np.array(positions[:1])
    if is_cut_off(plan, first)[0]:
        return ["cut off by truncate: in no window"]
    side = plan.side_of(positions[0])
    kind = "window" if side is state.plan.training else "validation window"
    lines = [
        f"{role} of {_window_list([side.holding(each - shift) for each in positions], kind)}"
        for shift, role in enumerate(("input", "target"))
    ]
    if plan.spec.by_document and (holding := side.holding(positions[0])):
        is_current = side is state.side and (state.window_index or 0) in holding
        window = (state.window_index or 0) if is_current else holding[-1]
        start = next(each.start for each in side.spans(window) if positions[0] in each.inputs)
        number, column = positions[0] - start, side.column_of(window, positions[0])
        lines.append(f"position {number:,}, in column {column:,} of {kind} {window:,}")
    if not is_in_loss(state.corpus, plan, first)[0]:
        token_index = plan.stream.token_index(positions[0])
        has_no_weight = overlapping(state.corpus.tables.masked, range(token_index, token_index + 1))
        why = "its turn has weight 0" if has_no_weight else "it is in no answer"
        lines.append(f"masked: {why}, so as a target it is {IGNORED}")
    return lines


def _window_list(runs: list[range], kind: str) -> str:
    runs = [run for run in dict.fromkeys(runs) if run]
    if not runs:
        return f"no {kind}"
    listed = [f"{run[0]:,}–{run[-1]:,}" if len(run) > 1 else f"{run[0]:,}" for run in runs]
    more = " and more" if len(runs) > _MOST_LISTED else ""
    plural = "s" if sum(map(len, runs)) > 1 else ""
    return f"{kind}{plural} {', '.join(listed[:_MOST_LISTED])}{more}"


def windows_pending(state: State) -> str:
    """Returns what the windows are waiting for, if anything. Until then none may be missed."""
    if not state.corpus.complete or not state.corpus.name:  # without a name, nothing is open yet
        return "Opening…"
    return "Cutting the windows…" if state.is_planning else ""


def why_no_window(state: State) -> str:
    advice = "Lower max_length, or add text." if len(state.corpus) > 1 else "It takes two tokens."
    return windows_pending(state) or f"No window fits yet. {advice}"


def order_pending(state: State) -> str:
    """Returns the reason why there is no shuffled order."""
    if not state.corpus.complete:
        return "The shuffled order comes when the whole corpus is read."
    return "Shuffling…" if state.can_shuffle else "There are too many windows to shuffle."


def window_place(batches: Batches | None, window_index: int) -> str:
    if batches is None:
        return "not shuffled yet"
    place = batches.place_of(window_index)
    return f"batch {place[0]:,}, row {place[1]:,}" if place else "left out by drop_last"
