"""The rows of one batch, with the file, record and text of each document in them."""

import numpy as np

from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.turns import first_question, text_before_marker
from llmexplorer.core.plan.origins import cut_at, origin_at
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.sampling.windows import Windows
from llmexplorer.gui.widgets.table_model import RowsModel

MOST_LISTED_TOKENS = 1 << 20  # in the rows of one batch; more could stall the app
_SHOWN_TOKENS = 60


class BatchOrigins(RowsModel):
    headings = ("Row", "Window", "File", "Place", "Text")

    def clear(self) -> None:
        with self.resetting(0):
            pass

    def show_windows(self, corpus: Corpus, plan: Plan, side: Windows, windows: list[int]) -> None:
        shares = cut_at(side.spans_of(np.array(windows)), plan.stream.document_ends)
        with self.resetting(len(shares.rows)):
            self._corpus, self._plan, self._windows, self._shares = corpus, plan, windows, shares

    def window_at(self, line: int) -> int:
        return self._windows[int(self._shares.rows[line])]

    def position_at(self, line: int) -> int:
        return int(self._shares.starts[line])

    def cell(self, row: int, column: int) -> str | int:
        rows, starts, lengths = self._shares
        if column < 2:  # said once for all the documents of a row
            is_first = row == 0 or rows[row - 1] != rows[row]
            return (int(rows[row]), self.window_at(row))[column] if is_first else ""
        positions = range(int(starts[row]), int(starts[row] + lengths[row]))
        origin = origin_at(self._corpus, self._plan, positions[:_SHOWN_TOKENS])
        text = origin.text + "…" * (len(positions) > _SHOWN_TOKENS)
        if question := self._question_at(positions.start):
            text = text_before_marker(self._corpus, question[:_SHOWN_TOKENS]) + "…"
        return visible((origin.source, origin.inside, text)[column - 2], " ")

    def _question_at(self, position: int) -> range | None:
        """Returns what the user says first, if a conversation starts at this position."""
        corpus, token_index = self._corpus, self._plan.stream.token_index(position)
        document = corpus.document(corpus.document_of(token_index))
        return first_question(corpus, document) if token_index == document.start else None
