"""How wide a batch is. With `trim` it ends with its longest row, as in the book's chapter 7.

With max_length 6, and "." for padding:

    without trim   [a a a . . .]      with trim   [a a a]
                   [b b . . . .]                  [b b .]
"""

from dataclasses import replace

import numpy as np

from llmexplorer.core.base.arrays import Indices, blocks
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.sampling.shuffle import MOST_SHUFFLED_WINDOWS, order_batches
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.windows import Windows


def is_trimmed(spec: SamplingSpec) -> bool:
    return spec.trim and spec.method == "document"


def batch_width(windows: Windows, window_indices: Indices) -> int:
    """Returns the number of columns of the batch that these windows make."""
    if not is_trimmed(windows.spec):
        return windows.spec.max_length
    return int(windows.spans_of(window_indices).lengths.max(initial=0))


def count_cells(windows: Windows) -> Work[int]:
    """Counts the cells of all batches, padding included, and before drop_last."""
    spec, count = windows.spec, windows.count
    if not is_trimmed(spec) or not count:
        return count * spec.max_length
    lengths = np.empty(count, np.int32)
    for block in blocks(range(count), 4):  # in text order, in which they are quickest to find
        found = windows.spans_of(np.arange(block.start, block.stop))
        lengths[block.start : block.stop] = found.lengths
        yield Progress("Counting padding", block.stop, count)
    if count > MOST_SHUFFLED_WINDOWS:  # these can only be exported in text order
        windows = replace(windows, spec=replace(spec, shuffle=False))
    batches = yield from order_batches(windows)
    size, cells = spec.batch_size, 0
    for block in blocks(range(-(-count // size)), size):
        rows = range(block.start * size, min(block.stop * size, count))
        firsts = np.arange(0, len(rows), size)
        widths = np.maximum.reduceat(lengths[batches.windows_at(rows)], firsts)
        cells += int(widths @ np.diff(firsts, append=len(rows)))
        yield Progress("Counting padding", rows.stop, count)
    return cells
