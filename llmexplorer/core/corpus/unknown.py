"""How much of a corpus its tokenizer could not spell."""

import numpy as np

from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus

_BLOCK = 1 << 15
_SAMPLED_BLOCKS = 128
_STEP = 1 << 23


def unknown_share(unknown: int, tokens: int) -> str:
    """Returns a share in percent that never reads as none where there are some."""
    percent = 100 * unknown / max(1, tokens)
    return "<1 %" if 0 < percent < 1 else f"{percent:.0f} %"


def count_unknown(corpus: Corpus) -> Work[int]:
    count = 0
    if corpus.tokenizer.vocabulary.unknown_id is not None:
        for start in range(0, len(corpus), _STEP):
            count += _unknown_in(corpus, start, _STEP)
            yield Progress("Counting unknown tokens", start, len(corpus))
    return count


def unknown_problems(corpus: Corpus) -> list[Problem]:
    """Warns of unknown tokens at once: a large corpus is judged by blocks from all over it."""
    if corpus.tokenizer.vocabulary.unknown_id is None:
        return []
    step = max(_BLOCK, len(corpus) // _SAMPLED_BLOCKS)
    starts = range(0, len(corpus), step)
    unknown = sum(_unknown_in(corpus, start, _BLOCK) for start in starts)
    if not unknown:
        return []
    examined = sum(min(_BLOCK, len(corpus) - start) for start in starts)
    among = counted(examined, "token" if examined == len(corpus) else "sampled token")
    message = (
        f"{corpus.tokenizer.name} has only its unknown token for {unknown:,} of {among} "
        f"({unknown_share(unknown, examined)}), so that text is lost. "
        f"A byte-level tokenizer, such as gpt2, loses nothing."
    )
    return [Problem(Kind.UNKNOWN_TOKENS, message, facts={"unknown": unknown, "examined": examined})]


def _unknown_in(corpus: Corpus, start: int, length: int) -> int:
    unknown_id = corpus.tokenizer.vocabulary.unknown_id
    return int(np.count_nonzero(corpus.tokens[start : start + length] == unknown_id))
