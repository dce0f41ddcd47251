"""The row of figures over the statistics, each before and after the recipe."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from llmexplorer.core.analysis.statistics import Statistics
from llmexplorer.core.base.units import counted, format_share
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.gui.widgets.controls import column, holder, label, named
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_NAMES = ("tokens", "bytes", "distinct", "documents_that_fit", "tokens_that_fit")


def _numbers(found: Statistics, max_length: int) -> list[str]:
    shares = map(format_share, found.shares_that_fit(max_length))
    bytes_per_token = f"{found.mean_bytes_per_token:.2f}"
    return [f"{found.tokens:,}", bytes_per_token, f"{len(found.ranking):,}", *shares]


class Figures(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._numbers = [named(label(), f"figure_{name}", "") for name in _NAMES]
        self._afters = [named(label(), f"figure_{name}_after", "") for name in _NAMES]
        self._captions = [label(role="muted", wrap=True) for _ in _NAMES]
        self._captions[0].setObjectName("statistics")
        self._figures = []
        for number, after, caption in zip(self._numbers, self._afters, self._captions, strict=True):
            caption.setAlignment(Qt.AlignmentFlag.AlignTop)
            figure = column(number, after, caption, spacing=0)
            figure.setStretch(2, 1)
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
        for number in (*self._numbers, *self._afters):
            number.setStyleSheet(f"font-size: {px(20)}px; font-weight: 600")

    def show_figures(
        self, corpus: Corpus, before: Statistics, after: Statistics | None, max_length: int
    ) -> None:
        copies = counted(before.duplicate_documents, "duplicate document")
        used = format_share(len(before.ranking) / corpus.tokenizer.n_vocab)
        if after:
            copies += f" → {after.duplicate_documents:,}"
            used += f" → {format_share(len(after.ranking) / corpus.tokenizer.n_vocab)}"
        captions = [
            f"tokens · {copies}",
            "bytes per token, on average",
            f"distinct, {used} of the vocabulary",
            f"of documents fit max_length {max_length:,}",
            "of tokens are in those documents",
        ]
        if corpus.document_count <= 1:
            captions[0] = "tokens"
        for name, figure in zip(_NAMES, self._figures, strict=True):
            figure.setVisible(corpus.document_count > 1 or not name.endswith("that_fit"))
        for position, number in enumerate(_numbers(before, max_length)):
            self._numbers[position].setText(number)
            self._captions[position].setText(captions[position])
            self._afters[position].setVisible(after is not None)
        for position, number in enumerate(_numbers(after, max_length) if after else ()):
            self._afters[position].setText(f"→ {number}")
