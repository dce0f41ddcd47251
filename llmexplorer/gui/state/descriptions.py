"""The state in words, for tooltips, the status bar and the summary."""

from llmexplorer.core.base.units import counted, format_size
from llmexplorer.core.base.visible import escaped_bytes, visible, visible_bytes
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import place_of
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.gui.state.state import State

_OPENING_TOKENS = 64
_LONGEST_SHORT_WINDOW = 32  # about two rows of pieces


def is_long(spec: SamplingSpec) -> bool:
    """Returns whether a window is too long to be followed token by token."""
    return spec.max_length > _LONGEST_SHORT_WINDOW


def window_settings(state: State) -> str:
    """Returns the current window and the settings that cut it, for a caption."""
    settings = f"max_length {state.spec.max_length}, stride {state.spec.stride}"
    if state.window_index is None:
        return settings
    return f"{side_prefix(state)}window {state.window_index:,} · {settings}"


def side_prefix(state: State) -> str:
    return "" if state.side is state.plan.training else "validation "


def document_opening(corpus: Corpus, document: range) -> str:
    opening = document[:_OPENING_TOKENS]
    return visible(corpus.text(opening.start, opening.stop), " ")


def corpus_line(corpus: Corpus) -> str:
    so_far = "" if corpus.complete else " so far"
    parts = [visible(corpus.name, " ")]
    if corpus.request and corpus.complete:
        parts.append(corpus.facts.encoding)
    parts += [
        format_size(corpus.facts.text_bytes),
        counted(len(corpus), "token") + so_far,
        f"{corpus.bytes_per_token:.2f} bytes/token",
        counted(corpus.document_count, "document"),
    ]
    return " · ".join(parts)


def selection_line(state: State) -> str:
    selection = state.selection
    if not selection:
        return ""
    if len(selection) > 1:
        return f"tokens {selection[0]:,}–{selection[-1]:,} ({len(selection):,} selected)"
    place = place_of(state.corpus, selection[0])
    record = f" · record {place.record:,}" if place.record else ""
    token_id = state.corpus.tokens[selection[0]]
    return f"token {selection[0]:,} · ID {token_id}{record} · line {place.line:,}"


def token_lines(vocabulary: Vocabulary, token_id: int) -> str:
    piece = vocabulary.pieces[token_id]
    kind = " (special)" if token_id in vocabulary.special_ids else ""
    if token_id == vocabulary.unknown_id:
        kind = " (unknown: the model cannot see what stood here)"
    shown = visible(vocabulary.spelling(token_id)) if piece.isascii() else visible_bytes(piece)
    more = " …" if len(piece) > 24 else ""
    return f"{shown}\nID {token_id}{kind}\nbytes {escaped_bytes(piece[:24])}{more}"


def token_details(state: State, token_index: int) -> str:
    corpus, side = state.corpus, state.plan.side_of(token_index)
    place = place_of(corpus, token_index)
    kind = "window" if side is state.plan.training else "validation window"
    return "\n".join(
        [
            token_lines(corpus.tokenizer.vocabulary, int(corpus.tokens[token_index])),
            f"token {token_index:,} · document {place.document:,}",
            visible(str(place), " "),
            f"input of {_window_list(side.holding(token_index), kind)}",
            f"target of {_window_list(side.holding(token_index - 1), kind)}",
        ]
    )


def _window_list(windows: range, kind: str) -> str:
    if not windows:
        return f"no {kind}"
    if len(windows) == 1:
        return f"{kind} {windows[0]:,}"
    return f"{kind}s {windows[0]:,}–{windows[-1]:,}"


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
