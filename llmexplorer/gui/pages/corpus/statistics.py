"""The corpus in figures and plots. Each of them leads to the text that it is about."""

from functools import partial

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QTabWidget, QWidget

from llmexplorer.core.analysis.search import Query
from llmexplorer.core.analysis.statistics import Statistics, compute_statistics
from llmexplorer.core.base.arrays import Indices, Records
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.gui.pages.analysis import Analysis
from llmexplorer.gui.state.descriptions import document_opening
from llmexplorer.gui.state.jobs import in_process_if_large
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column, holder, label, named, row
from llmexplorer.gui.widgets.plot import Plot
from llmexplorer.gui.widgets.table_model import Chips, RowsModel
from llmexplorer.gui.widgets.tables import Table

_POINTS = 400


class TopTokensModel(RowsModel):
    headings = ("Token", "Count")
    right_aligned = (1,)

    def show(self, tokenizer: Tokenizer, ids: Indices, counts: Indices) -> None:
        with self.resetting(len(ids)):
            self._vocabulary, self._ids, self._counts = tokenizer.vocabulary, ids, counts

    def cell(self, row: int, column: int) -> int | Chips:
        token_id = int(self._ids[row])
        return int(self._counts[token_id]) if column else Chips([token_id], self._vocabulary, row)


class DuplicatesModel(RowsModel):
    headings = ("Copies", "Starts with")
    right_aligned = (0,)

    def show(self, corpus: Corpus, groups: Records) -> None:
        with self.resetting(len(groups)):
            self._corpus, self.groups = corpus, groups

    def cell(self, row: int, column: int) -> str | int:
        first, copies = self.groups[["first", "copies"]][row].tolist()
        return (
            document_opening(self._corpus, self._corpus.document(first)) if column else int(copies)
        )


class StatisticsPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._analysis = Analysis(self, state, partial(in_process_if_large, compute_statistics))
        self._summary = named(label(role="muted", wrap=True), "statistics", "")
        self._ranks: Indices = np.empty(0, np.int64)  # the points that are plotted
        self._lengths: Indices = np.empty(0, np.int64)
        self._frequency = Plot(
            "frequency_plot", "Frequency", "count against rank", log_x=True, log_y=True
        )
        self._frequency.picked.connect(lambda at: self._find_token(int(self._ranks[at])))
        self._frequency.describe = self._describe_rank
        self._documents = Plot(
            "length_plot", "Document lengths", "% of them up to a length", log_x=True
        )
        self._documents.picked.connect(self._show_document)
        self._documents.describe = self._describe_length
        self._along = Plot("density_plot", "Bytes per token", "along the corpus: click a dip")
        self._along.picked.connect(
            lambda at: state.select_token(int(self._result.stretch_starts[at]))
        )
        self._along.describe = self._describe_stretch
        parts = row(self._build_tables(), self._frequency, self._documents, self._along, spacing=12)
        for position in range(parts.count()):
            parts.setStretch(position, 1)
        self._parts = holder(parts)
        heading = row(self._summary, self._analysis.progress)
        heading.setStretch(0, 1)
        layout = column(heading, margin=8, spacing=4)
        layout.addWidget(self._parts, 100)
        layout.addStretch(1)
        self.setLayout(layout)
        self._analysis.changed.connect(self._refresh)
        state.sampling_changed.connect(self._show_summary)
        self._refresh()

    def _build_tables(self) -> QTabWidget:
        self._top, self._duplicates = TopTokensModel(), DuplicatesModel()
        top = Table(self._top, "top_tokens", "Most frequent tokens")
        top.set_widths([0, 92])
        top.chosen.connect(lambda index: self._find_token(index.row()))
        duplicates = Table(self._duplicates, "duplicates", "Duplicate documents")
        duplicates.set_widths([58, 0])
        duplicates.empty_hint = lambda: "No two documents are the same."
        duplicates.chosen.connect(self._show_duplicate)
        tabs = named(QTabWidget(), "statistics_tabs", "Tables")
        tabs.addTab(top, "Top tokens")
        tabs.addTab(duplicates, "Duplicates")
        return tabs

    @property
    def _result(self) -> Statistics:
        result: Statistics = self._analysis.result
        return result

    def _refresh(self) -> None:
        corpus, none = self._state.corpus, np.empty(0, np.int64)
        is_ready = self._analysis.result is not None and bool(len(corpus))
        self._parts.setVisible(is_ready)
        self._top.show(corpus.tokenizer, none, none)
        self._duplicates.show(corpus, np.empty(0, np.void))
        if is_ready:
            result = self._result
            self._top.show(corpus.tokenizer, result.ranking, result.counts)
            self._duplicates.show(corpus, result.duplicates.groups)
            self._ranks = _thinned(len(result.ranking))
            self._lengths = _thinned(len(result.lengths))
            self._frequency.show_curve(self._ranks + 1, result.counts[result.ranking[self._ranks]])
            shares = 100 * result.documents_up_to[self._lengths] / corpus.document_count
            self._documents.show_curve(result.lengths[self._lengths], shares, (0, 100))
            self._along.show_curve(result.stretch_starts, result.bytes_per_token)
        self._show_summary()

    def _show_summary(self) -> None:
        corpus, max_length = self._state.corpus, self._state.spec.max_length
        if self._analysis.result is None or not len(corpus):
            self._summary.setText(self._analysis.hint("There is no text."))
            return
        result, used = self._result, len(self._result.ranking)
        self._documents.mark(max_length, "max_length")
        self._summary.setText(
            f"{counted(len(corpus), 'token')} · {corpus.bytes_per_token:.2f} bytes/token · "
            f"{used:,} distinct, {used / corpus.tokenizer.n_vocab * 100:.1f} % of the vocabulary · "
            f"{result.share_no_longer_than(max_length) * 100:.0f} % of documents fit max_length · "
            f"{counted(result.duplicates.extra_copies, 'duplicate document')}"
        )

    def _find_token(self, rank: int) -> None:
        self._state.requests.search.emit(Query(str(self._result.ranking[rank]), "ids"))

    def _show_document(self, at: int) -> None:
        document = int(self._result.example_documents[self._lengths[at]])
        self._state.select(self._state.corpus.document(document))

    def _show_duplicate(self, index: QModelIndex) -> None:
        """Selects the first copy, or the second if the first is selected already."""
        corpus, group = self._state.corpus, self._duplicates.groups[index.row()]
        first, second = corpus.document(int(group["first"])), corpus.document(int(group["second"]))
        self._state.select(second if self._state.selection == first else first)

    def _describe_rank(self, at: int) -> str:
        token_id = int(self._result.ranking[self._ranks[at]])
        piece = visible(self._state.corpus.tokenizer.vocabulary.spelling(token_id))
        return f"rank {self._ranks[at] + 1:,}: {piece}, {self._result.counts[token_id]:,} times"

    def _describe_length(self, at: int) -> str:
        length = int(self._result.lengths[self._lengths[at]])
        share = self._result.share_no_longer_than(length)
        return f"{share * 100:.0f} % of documents have up to {counted(length, 'token')}"

    def _describe_stretch(self, at: int) -> str:
        result = self._result
        return (
            f"{result.bytes_per_token[at]:.2f} bytes/token from token {result.stretch_starts[at]:,}"
        )


def _thinned(count: int) -> Indices:
    """Returns the positions to plot.

    They lie close together at the start, where a logarithmic axis has room, and at the end.
    """
    from_start = np.geomspace(1, count, _POINTS).round().astype(np.int64) - 1
    return np.unique(np.concatenate([from_start, count - 1 - from_start[::4]]))
