"""The rows of a corpus, laid out a block at a time and only where they are asked for.

A block ends with a line, a turn or a document. A line of more than a thousand tokens is also cut at
fixed places, so that any row can be found from the tokens near it, the same from either direction.
"""

from bisect import bisect_right
from collections import OrderedDict
from itertools import islice

import numpy as np

from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import turn_starts
from llmexplorer.core.tokenizers.clusters import MOST_TOKENS, clusters_of, starts_character
from llmexplorer.gui.widgets.painting.flow import Metrics, Row, cells_of, wrap

_GRID = 1024  # tokens between the fixed places
_BLOCKS_KEPT = 256


class CorpusFlow:
    def __init__(self, corpus: Corpus, metrics: Metrics, width: float) -> None:
        self.corpus, self.metrics, self.width = corpus, metrics, width
        self._blocks: OrderedDict[range, list[Row]] = OrderedDict()
        self._starts: dict[int, list[int]] = {}

    def grow(self, corpus: Corpus) -> None:
        """Takes the same corpus with more tokens. Only rows near its old end can change."""
        settled = len(self.corpus) - 2 * _GRID
        for block in [block for block in self._blocks if block.stop > settled]:
            del self._blocks[block]
        self._starts.clear()
        self.corpus = corpus

    def row_at(self, token_index: int) -> Row:
        block = self._block_at(token_index)
        if block not in self._blocks:
            tokenizer, ids = self.corpus.tokenizer, self.corpus.ids(block.start, block.stop)
            cells = cells_of(ids, tokenizer.vocabulary, self.metrics, block.start)
            self._blocks[block] = wrap(cells, self.width)
            if len(self._blocks) > _BLOCKS_KEPT:
                self._blocks.popitem(last=False)
        self._blocks.move_to_end(block)
        rows = self._blocks[block]
        return rows[bisect_right(rows, token_index, key=lambda row: row.first) - 1]

    def rows_from(self, token_index: int, count: int) -> list[Row]:
        rows: list[Row] = []
        while len(rows) < count and token_index < len(self.corpus):
            rows.append(self.row_at(token_index))
            token_index = rows[-1].end
        return rows

    def step(self, token_index: int, rows: int) -> Row:
        """Returns the row that many rows below this token's, or above. It stops at either end."""
        row = self.row_at(token_index)
        for _ in range(abs(rows)):
            neighbour = row.end if rows > 0 else row.first - 1
            if not 0 <= neighbour < len(self.corpus):
                break
            row = self.row_at(neighbour)
        return row

    def _block_at(self, token_index: int) -> range:
        square = token_index // _GRID
        starts = self._starts_in(square)
        if not starts or not starts[0] <= token_index < starts[-1]:
            nearby = range(max(0, square - 2), square + 3)
            starts = [*(at for each in nearby for at in self._starts_in(each)), len(self.corpus)]
        position = bisect_right(starts, token_index)
        return range(starts[position - 1], starts[position])

    def _starts_in(self, square: int) -> list[int]:
        """Returns the first token of each block that starts in this stretch of the grid."""
        if square not in self._starts:
            if len(self._starts) > _BLOCKS_KEPT:
                self._starts.clear()
            self._starts[square] = self._find_starts(square * _GRID)
        return self._starts[square]

    def _find_starts(self, origin: int) -> list[int]:
        if origin >= len(self.corpus):
            return []
        tokenizer, first = self.corpus.tokenizer, max(0, origin - _GRID)
        tokens = self.corpus.tokens[first : min(origin + _GRID, len(self.corpus)) - 1]
        ends_line = tokenizer.vocabulary.newline_counts[tokens] > 0
        ends = self.corpus.tables.document_ends
        nearby = ends[bisect_right(ends, first) : bisect_right(ends, first + len(tokens))]
        ends_line[nearby - first - 1] = True
        turns = turn_starts(self.corpus, range(first + 1, first + len(tokens) + 1))
        ends_line[turns - first - 1] = True
        after = np.flatnonzero(ends_line) + first + 1
        starts: list[int] = after[after >= origin].tolist()
        if not origin:
            return [0, *starts]
        in_long_line = len(starts) == len(after)
        return sorted({self._gentle_cut(origin), *starts}) if in_long_line else starts

    def _gentle_cut(self, origin: int) -> int:
        """Returns a cut at or soon after `origin`: before a word if it can, not in a character."""
        vocabulary = self.corpus.tokenizer.vocabulary
        first = origin - MOST_TOKENS
        ids = self.corpus.ids(first, origin + 2 * MOST_TOKENS)
        cuts = [
            cluster
            for cluster in islice(clusters_of(ids, vocabulary, first), 1, None)
            if cluster.first >= origin and starts_character(vocabulary.pieces[cluster.ids[0]])
        ]
        before_words = [cluster for cluster in cuts if cluster.text.startswith(" ")]
        if before_words:
            return before_words[0].first
        return cuts[0].first if cuts else origin
