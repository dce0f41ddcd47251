"""The row of large figures above the statistics."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from llmexplorer.core.analysis.statistics import Statistics
from llmexplorer.core.base.units import counted, format_share
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.gui.widgets.controls import column, holder, label, named
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_NAMES = ("tokens", "bytes", "distinct", "documents_that_fit", "tokens_that_fit")


class Figures(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._numbers = [named(label(), f"figure_{name}", "") for name in _NAMES]
        self._captions = [label(role="muted", wrap=True) for _ in _NAMES]
        self._captions[0].setObjectName("statistics")
        self._figures = []
        for number, caption in zip(self._numbers, self._captions, strict=True):
            caption.setAlignment(Qt.AlignmentFlag.AlignTop)
            figure = column(number, caption, spacing=0)
            figure.setStretch(1, 1)
            self._figures.append(holder(figure))
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self.arrange(is_narrow=False)
        follow_zoom(self, self._fit_zoom)

    def arrange(self, is_narrow: bool) -> None:
        columns = 3 if is_narrow else len(_NAMES)
        for position, figure in enumerate(self._figures):
            self._grid.addWidget(figure, *divmod(position, columns))
            self._grid.setColumnStretch(position, int(position < columns))

    def _fit_zoom(self) -> None:
        self._grid.setHorizontalSpacing(px(18))
        for number in self._numbers:
            number.setStyleSheet(f"font-size: {px(20)}px; font-weight: 600")

    def show_figures(self, corpus: Corpus, found: Statistics, max_length: int) -> None:
        used = len(found.ranking)
        documents, tokens = map(format_share, found.shares_that_fit(max_length))
        duplicates = counted(found.duplicate_documents, "duplicate document")
        figures = [
            (f"{len(corpus):,}", f"tokens · {duplicates}"),
            (f"{corpus.bytes_per_token:.2f}", "bytes per token, on average"),
            (
                f"{used:,}",
                f"distinct, {format_share(used / corpus.tokenizer.n_vocab)} of the vocabulary",
            ),
            (documents, f"of documents fit max_length {max_length:,}"),
            (tokens, "of tokens are in those documents"),
        ]
        for position, (number, caption) in enumerate(figures):
            self._numbers[position].setText(number)
            self._captions[position].setText(caption)
