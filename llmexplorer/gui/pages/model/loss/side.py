"""The Loss tab's part of the Model card: the figures so far, all windows, and the surprises."""

from typing import Any

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import (
    QFrame,
    QLabel,
    QProgressBar,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from llmexplorer.core.base.units import counted, format_duration
from llmexplorer.core.plan.scored.scoreboard import MOST_SURPRISES, Surprise, WholeScore
from llmexplorer.gui.state.model.losses import Losses
from llmexplorer.gui.state.model.wording import guess_text
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import button, column, label, named, row, rule
from llmexplorer.gui.widgets.painting.chips import colour
from llmexplorer.gui.widgets.painting.heat import heat
from llmexplorer.gui.widgets.painting.plot import short
from llmexplorer.gui.widgets.table_model import DISPLAY_ROLE, Index, RowsModel
from llmexplorer.gui.widgets.tables import Table
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_FIGURES = {
    "loss": "The mean of -ln(the target's probability), over the targets that count",
    "perplexity": "e to the power of the loss: as unsure as a fair choice among so many tokens",
    "bits per byte": "The loss for a byte of text. Unlike the others, it compares tokenizers",
}
_PROGRESS_STEPS = 1000


class _Surprises(RowsModel):
    headings = ("Token", "Where", "Loss")
    right_aligned = (1, 2)

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[str, Surprise]] = []

    def show(self, rows: list[tuple[str, Surprise]]) -> None:
        if rows != self.rows:
            with self.resetting(len(rows)):
                self.rows = rows

    def cell(self, row: int, column: int) -> str:
        piece, surprise = self.rows[row]
        return (piece, f"token {surprise.token_index:,}", f"{surprise.loss:.1f}")[column]

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role == Qt.ItemDataRole.ForegroundRole and index.column() == 1:
            return colour(theme.current().muted)
        return super().data(index, role)


class _HotChip(QStyledItemDelegate):
    def __init__(self, table: Table, model: _Surprises) -> None:
        super().__init__(table)
        self._model = model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        (piece, surprise), colours = self._model.rows[index.row()], theme.current()
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(theme.text_font(px(13)))
        measure, chip = painter.fontMetrics(), option.rect.adjusted(0, px(2), 0, -px(2))
        piece = measure.elidedText(piece, Qt.TextElideMode.ElideRight, chip.width() - px(8))
        chip.setWidth(measure.horizontalAdvance(piece) + px(8))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour(heat(colours, surprise.loss)))
        painter.drawRoundedRect(chip, px(4), px(4))
        painter.setPen(colour(colours.text))
        painter.drawText(chip, Qt.AlignmentFlag.AlignCenter, piece)
        painter.restore()


def _figure(name: str, meaning: str) -> QLabel:
    figure = named(label(), f"{name.replace(' ', '_')}_so_far", f"{name} so far", meaning)
    follow_zoom(figure, lambda: figure.setStyleSheet(f"font-size: {px(22)}px; font-weight: 500"))
    return figure


def _results(whole: WholeScore) -> str:
    sides = zip(("Training", "Validation"), whole.totals, strict=False)
    return "\n".join(
        f"{name} loss {totals.loss:.4f} over {counted(totals.targets, 'target')}"
        if totals.loss is not None
        else f"{name}: no target counts"
        for name, totals in sides
    )


class LossSide(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._scored = named(label(role="muted"), "windows_scored", "Windows scored so far")
        self._figures = {name: _figure(name, meaning) for name, meaning in _FIGURES.items()}
        figures = [
            column(figure, label(name, "muted"), spacing=0)
            for name, figure in self._figures.items()
        ]
        self._button = named(button("", self._start_or_stop), "score_all", "Score all windows")
        self._cost = named(label(role="muted", wrap=True), "score_all_cost", "What it will take")
        self._progress = QProgressBar(maximum=_PROGRESS_STEPS, textVisible=False)
        named(self._progress, "score_all_progress", "Windows scored")
        self._results = named(label(wrap=True), "score_all_results", "Losses of all windows")
        self._results.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._surprises = _Surprises()
        self._heading = label(role="heading")
        self._table = self._table_of_surprises()
        scoring = row(self._button, self._cost, spacing=10)
        scoring.setStretch(1, 1)
        parts = self._scored, row(*figures), scoring, self._progress, self._results
        self._content = QWidget()
        self._content.setLayout(column(*parts, rule(), self._heading, self._table, spacing=8))
        self.setLayout(column(self._content))

    def _table_of_surprises(self) -> Table:
        table = Table(self._surprises, "surprises", "The most surprising tokens")
        table.setItemDelegateForColumn(0, _HotChip(table, self._surprises))
        table.horizontalHeader().hide()
        table.setFrameShape(QFrame.Shape.NoFrame)
        table.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        table.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        table.set_widths([0, 128, 44])
        rows = table.verticalHeader()
        follow_zoom(self, lambda: table.setFixedHeight(MOST_SURPRISES * rows.defaultSectionSize()))
        table.chosen.connect(self._go_to_surprise)
        return table

    def _go_to_surprise(self, index: QModelIndex) -> None:
        if losses := self._state.losses:
            surprise = self._surprises.rows[index.row()][1]
            losses.go_to(surprise.window, surprise.position)

    def _start_or_stop(self) -> None:
        if (losses := self._state.losses) and losses.is_scoring_all:
            losses.stop()
        elif losses:
            losses.score_all()

    def refresh(self) -> None:
        losses = self._state.losses
        board = losses.board if losses and not losses.problem else None
        self._content.setVisible(board is not None)
        if not losses or not board:
            return
        count, totals = board.window_count, board.totals
        is_all = count == sum(side.count for side in board.plan.sides)
        windows = counted(count, "window")
        scored = f"All {windows}" if is_all and count > 1 else f"The {windows} scored so far"
        self._scored.setText(scored if count else "No window is scored yet")
        self._heading.setText("Most surprising" if is_all else "Most surprising so far")
        values = totals.loss, totals.perplexity, totals.bits_per_byte
        for figure, value in zip(self._figures.values(), values, strict=True):
            figure.setText("–" if value is None else _rounded(value))
        vocabulary = board.corpus.tokenizer.vocabulary
        self._surprises.show([(guess_text(vocabulary, at.token_id), at) for at in board.surprises])
        self._show_whole(losses)

    def _show_whole(self, losses: Losses) -> None:
        whole, total = losses.whole, sum(side.row_count for side in self._state.plan.sides)
        done, is_complete = whole.done if whole else 0, bool(whole and whole.is_complete)
        self._button.setText("Stop" if losses.is_scoring_all else "Score all windows")
        self._button.setAccessibleName(self._button.text())
        self._button.setEnabled(total > 0 and self._state.corpus.complete)
        duration = format_duration(losses.seconds_for(total - done))
        cost = f"{counted(total, 'window')}, about {duration}" if total else "There is no batch."
        self._cost.setText(f"{done:,} of {total:,}, about {duration} left" if whole else cost)
        for part in (self._button, self._cost):
            part.setVisible(not is_complete)
        self._progress.setVisible(losses.is_scoring_all)
        self._progress.setValue(_PROGRESS_STEPS * done // max(1, total))
        self._results.setText(_results(whole) if whole and is_complete else "")
        self._results.setVisible(is_complete)


def _rounded(value: float) -> str:
    if value < 100:
        return f"{value:.2f}"
    return f"{value:,.0f}" if value < 1e6 else short(value)
