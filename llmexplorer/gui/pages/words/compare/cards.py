"""A card for each compared tokenizer: its colour, and what the whole corpus costs under it."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from llmexplorer.core.analysis.comparison import Cost
from llmexplorer.core.analysis.statistics import unknown_share
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.visible import visible
from llmexplorer.core.base.work import Work
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.ranked import sparing
from llmexplorer.core.tokenizers.registry import load_tokenizer, with_models
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    column,
    icon_button,
    named,
    plain_tooltip,
    row,
)
from llmexplorer.gui.widgets.zoom import px

_LINE, _PADDING = 18, 8


def series_colour(position: int, colours: theme.Theme) -> str:
    return (colours.accent, colours.validation, colours.target, colours.muted)[position]


def times(ratio: float | None) -> str:
    if ratio is None:
        return "–"
    return f"{ratio:.2f}×" if ratio < 10 else f"{ratio:.0f}×"


def _made_ready(source: str) -> Work[Tokenizer]:
    tokenizer = sparing((yield from load_tokenizer(source)))
    tokenizer.encode_array("ready")  # its tables are built now, and not while the app paints
    return tokenizer


class TokenizerCard(QWidget):
    """Loads one tokenizer. If that fails, it says so in the place of the totals."""

    loaded = Signal()  # or failed
    removed = Signal(str)

    def __init__(self, position: int) -> None:
        super().__init__()
        named(self, f"compared_{position}", f"Tokenizer {position + 1}")
        self.position = position
        self.source = ""
        self.tokenizer: Tokenizer | None = None
        self.title = self.figures = self.warning = ""
        self._failure = ""
        self._is_flat = False
        self._loading = Job(self)
        self._loading.failed.connect(self._fail)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        if position:
            remove = icon_button("close", "Remove", lambda: self.removed.emit(self.source))
            remove.setObjectName(f"remove_compared_{position}")
            self.setLayout(column(row(STRETCH, remove), STRETCH, margin=2))

    def fit(self, is_flat: bool) -> None:
        """Takes its height. A flat card has all its figures in one line."""
        self._is_flat = is_flat
        self.setFixedHeight(px((2 if is_flat else 3) * _LINE + 10))
        self.update()

    def hold(self, source: str, tokenizer: Tokenizer | None = None) -> None:
        """Takes a tokenizer, and loads it unless it is given. No source empties the card."""
        self._loading.cancel()
        self.source, self.tokenizer, self._failure = source, tokenizer, ""
        if source and tokenizer is None:
            self._loading.start(_made_ready(source), self._take)

    def _take(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.loaded.emit()

    def _fail(self, error: ExplorerError) -> None:
        self._failure = error.problem.message
        self.loaded.emit()

    def show_total(
        self, total: Cost | ExplorerError | None, first: Cost | None, text_bytes: int
    ) -> None:
        self.title = with_models(self.name, 1)
        self.figures = self.warning = ""
        if self._failure:
            self.warning = f"Not loaded. {visible(self._failure, ' ')}"
        elif isinstance(total, ExplorerError):
            self.warning = f"No total. {visible(total.problem.message, ' ')}"
        elif total is None:
            self.figures = "…" if self.tokenizer else "Loading…"
        else:
            ratio = total.relative_to(first) if first and self.position else None
            self.figures = counted(total.tokens, "token") + (f" · {times(ratio)}" if ratio else "")
            each = f"{text_bytes / max(1, total.tokens):.2f} bytes/token"
            if total.unknown:
                self.warning = f"{unknown_share(total.unknown, total.tokens)} unknown · {each}"
            else:
                self.figures += f"\n{each}"
        self.setAccessibleDescription(self.description)
        self.setToolTip(plain_tooltip(self.description, wrap=True))
        self.setVisible(bool(self.source))
        self.update()

    @property
    def name(self) -> str:
        return visible((self.tokenizer.name if self.tokenizer else self.source).split("/")[-1], " ")

    @property
    def description(self) -> str:
        facts = self.figures.splitlines() + self.warning.splitlines()
        return f"{self.title}: {', '.join(facts)}"

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, left, line = theme.current(), px(_PADDING), px(_LINE)
        room, top = self.width() - 2 * left, px(5)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.border))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(series_colour(self.position, colours)))
            painter.drawRoundedRect(QRectF(left, top + px(3), px(10), px(10)), 2, 2)
            painter.setPen(QColor(colours.text))
            painter.setFont(theme.label_font(px(13), bold=True))
            title = painter.fontMetrics().elidedText(
                self.title, Qt.TextElideMode.ElideRight, room - px(32)
            )
            painter.drawText(QRectF(left + px(15), top, room, line), title)
            painter.setFont(theme.label_font(px(12)))
            figures = self.figures.splitlines()
            if self._is_flat:
                joined = " · ".join(figures)
                fits = painter.fontMetrics().horizontalAdvance(joined) <= room
                figures = [joined] if fits else figures[:1]
            for text in figures:
                top += line
                painter.drawText(QRectF(left, top, room, line), Qt.TextFlag.TextSingleLine, text)
            painter.setPen(QColor(colours.unknown))
            if painter.fontMetrics().horizontalAdvance(self.warning) > room:
                painter.setFont(theme.label_font(px(10.5)))
            rest = QRectF(left, top + line, room + left, line * (1 if self.figures else 1.75))
            painter.drawText(rest, Qt.TextFlag.TextWordWrap, self.warning)
