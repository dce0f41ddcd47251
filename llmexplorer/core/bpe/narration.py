"""Say in words what one step of a training did."""

from llmexplorer.core.base.units import counted
from llmexplorer.core.bpe.history import History
from llmexplorer.core.bpe.plain_trainer import BYTE_VALUES


def what_happened(history: History, step: int) -> str:
    """Describes the merge with this number, counted from 1. Step 0 is the text in bytes."""
    after = counted(int(history.lengths[step]), "token")
    if not step:
        return f"Nothing is merged yet. Every byte is a token, so the text has {after}."
    chosen, *others = history.leaders_after(step - 1)
    is_tied = bool(others) and others[0].times == chosen.times
    pair = "One of the most frequent pairs" if is_tied else "The most frequent pair"
    often = "once" if chosen.times == 1 else f"{chosen.times:,} times"
    before = history.lengths[step - 1]
    overlaps = before - history.lengths[step] < chosen.times
    return (
        f"{pair}, seen {often}, becomes token {BYTE_VALUES + step - 1}. "
        f"The text shrinks from {before:,} to {after}"
        + (": of two pairs that overlap, one merges." if overlaps else ".")
    )


def vocabulary_after(history: History, step: int) -> str:
    """Adds up the vocabulary at a step, and at the last one says why the training ended."""
    total = (
        f"Vocabulary: {BYTE_VALUES} bytes + {counted(step, 'merge')} + end-of-text "
        f"= {BYTE_VALUES + step + 1:,} entries."
    )
    if step < history.merge_count:
        return total
    return f"{total} {why_it_ended(history)}"


def why_it_ended(history: History) -> str:
    if history.lengths[-1] == history.word_counts.sum():
        return "No pair is left: every word is one token."
    return "The vocabulary is full, so training ends here."
