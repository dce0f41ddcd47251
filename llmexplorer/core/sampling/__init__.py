"""How a text becomes training examples.

A language model learns by predicting the next token. So an example is a *window*: an input of
`max_length` tokens, and a target that is the same stretch one token later. The book slides that
window over the text, `stride` tokens at a time. With max_length 4 and stride 3:

    tokens             0  1  2  3  4  5  6  7  8  9
    window 0  input   [0  1  2  3]
              target     [1  2  3  4]
    window 1  input            [3  4  5  6]
              target              [4  5  6  7]

Window 2 would start at token 6, and its target would need a token 10, so there is none.

The loop below is the whole idea. It copies every window, which a large corpus cannot afford, so
the rest of this package gives the same windows without storing any. Read on in this order:

    methods.sliding   the same loop, as arithmetic
    windows           the three questions that any way of cutting windows answers
    methods.document  windows that stay inside one document, and are padded
    methods.pack      several short documents in a window; `best_fit` chooses which
    streams           the tokens that they run over, once a recipe has chosen documents
    shuffle           the order in which they are trained on
    batches           `batch_size` windows in a row, and what drop_last leaves out
    trimming          batches that end with their longest row
    unshifted         the same rows for models that shift the targets themselves
"""

from collections.abc import Iterator, Sequence


def slide(
    tokens: Sequence[int], max_length: int, stride: int
) -> Iterator[tuple[Sequence[int], Sequence[int]]]:
    """Yields the input and the target of each window.

    >>> list(slide([10, 11, 12, 13, 14], max_length=2, stride=2))
    [([10, 11], [11, 12]), ([12, 13], [13, 14])]
    """
    for start in range(0, len(tokens) - max_length, stride):
        inputs = tokens[start : start + max_length]
        targets = tokens[start + 1 : start + max_length + 1]
        yield inputs, targets
