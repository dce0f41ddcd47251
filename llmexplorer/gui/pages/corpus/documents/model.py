"""The rows of the Documents tab, with each fate as a small coloured label."""

import re
from typing import Any

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.visible import visible
from llmexplorer.core.columns.column import Column, Values
from llmexplorer.core.columns.registry import FILE, TEXT, TOKENS, columns_of, field_columns
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import text_length
from llmexplorer.core.recipe.explaining.fates import reason_of
from llmexplorer.core.recipe.outcome import Fate, Outcome
from llmexplorer.core.recipe.steps.quality import PRESETS
from llmexplorer.core.sources.texts import Scalar
from llmexplorer.gui.pages.corpus.rows import PLACE_HEADING, CorpusRows, place_text
from llmexplorer.gui.state.descriptions import document_opening
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import plain_tooltip
from llmexplorer.gui.widgets.table_model import (
    ALIGNMENT_ROLE,
    DISPLAY_ROLE,
    LEFT,
    RIGHT,
    USER_ROLE,
    Index,
)
from llmexplorer.gui.widgets.zoom import px

_LONGEST_CELL = 1000  # characters: a field may hold millions
HEADINGS = ("#", "Starts with", "Tokens", PLACE_HEADING)
TEXT_COLUMN, LENGTH_COLUMN, PLACE_COLUMN = 1, 2, 3
ROWS_MEASURED = 20
FATE_ROLE = USER_ROLE + 2
_LONGEST_REASON = 300
_PRESET_PREFIX = rf"^fails ({'|'.join(PRESETS)}): signal\."


def fate_text(outcome: Outcome, document: int) -> str:
    fate, reason = Fate(outcome.fates[document]), reason_of(outcome, document)
    if reason is None:
        return fate.name.lower()
    reason = re.sub(_PRESET_PREFIX, "fails ", reason)  # so that it fits
    reason = visible(reason[:_LONGEST_REASON], " ") + "…" * (len(reason) > _LONGEST_REASON)
    return reason if fate == Fate.DROPPED else f"{fate.name.lower()} · {reason}"


def fitted(text: str, measure: QFontMetrics, room: int) -> str:
    """Cuts the words, and never the number that ends them: a part of it is another number."""
    found = re.search(r"( [<>=]+)? [\d,.]+$", text)
    ending = found[0] if found else ""
    room -= measure.horizontalAdvance(ending)
    return measure.elidedText(text.removesuffix(ending), Qt.TextElideMode.ElideRight, room) + ending


class PillDelegate(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        # Only the row's ground. Qt's own painting would ask the model for eight roles.
        style, data = option.widget.style(), index.model().data
        style.drawControl(style.ControlElement.CE_ItemViewItem, option, painter, option.widget)
        colours = theme.current()
        colour = [colours.link, colours.validation, colours.muted][data(index, FATE_ROLE)]
        painter.save()
        painter.setFont(theme.label_font(px(12)))
        measure, room = painter.fontMetrics(), option.rect.width() - px(28)
        text = fitted(data(index), measure, room)
        pill = QRectF(0, 0, measure.horizontalAdvance(text) + px(16), px(18))
        pill.moveCenter(QRectF(option.rect).center())
        pill.moveLeft(option.rect.left() + px(6))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.translucent(colour, 0.14))
        painter.drawRoundedRect(pill, px(9), px(9))
        painter.setPen(QColor(colour))
        painter.drawText(pill, Qt.AlignmentFlag.AlignCenter, text)
        painter.restore()


class DocumentsModel(CorpusRows):
    """A row for each document, and after the fixed columns its fields, signals and fate."""

    headings: tuple[str, ...] = HEADINGS
    muted = (0, PLACE_COLUMN)
    outcome: Outcome | None = None
    fate_column: int | None = None
    looked_at: int | None = None  # this document is never struck out
    strikes_dropped = True  # not where they were asked for, to be read

    def show(
        self,
        corpus: Corpus,
        order: Indices | range,
        outcome: Outcome | None,
        signals: dict[Column, Values],
    ) -> None:
        with self.resetting(len(order)):
            self._corpus, self.order, self.outcome = corpus, order, outcome
            # Fields are read cell by cell, which works while the corpus grows.
            self._fields = [corpus.stored_field(name) for name in corpus.facts.field_names]
            self._signals = list(signals.values())
            shown = [TEXT, TOKENS, FILE, *field_columns(corpus), *signals]
            self.columns = dict(enumerate(shown, TEXT_COLUMN))
            names_of = (
                {each: name for name, each in columns_of(corpus, has_model=True).items()}
                if signals
                else {}
            )
            names = [*corpus.facts.field_names, *(names_of[each] for each in signals)]
            self.headings = (*HEADINGS, *(visible(name, " ") for name in names))
            self.fate_column = len(self.headings) if outcome else None
            self.headings += ("Outcome",) if outcome else ()
            self.with_tooltip = tuple(range(PLACE_COLUMN, len(self.headings)))
            numeric = filter(self._starts_with_numbers, range(len(HEADINGS), len(shown) + 1))
            self.right_aligned = (0, LENGTH_COLUMN, *numeric)

    def has_fates_of(self, corpus: Corpus) -> bool:
        return self.outcome is not None and self._corpus is corpus

    def take_fates(self, outcome: Outcome, rows: range) -> list[tuple[int, int]]:
        """Takes another outcome for the same rows, and returns the cells of `rows` that change."""
        before = self._showing_fates(rows)
        self.outcome = outcome
        return [cell for cell, shown in self._showing_fates(rows).items() if shown != before[cell]]

    def _showing_fates(self, rows: range) -> dict[tuple[int, int], object]:
        last = self.columnCount() - 1
        struck = {(row, TEXT_COLUMN): self.is_struck_out(row, TEXT_COLUMN) for row in rows}
        return {**struck, **{(row, last): self.cell(row, last) for row in rows}}

    def _value(self, document: int, column: int) -> Scalar:
        place = column - len(HEADINGS)
        if place >= len(self._fields):
            return self._signals[place - len(self._fields)].of_document(document)
        return self._fields[place].value(
            self._corpus.text_of(self._corpus.document(document).start)
        )

    def _is_signal(self, column: int) -> bool:
        return 0 <= column - len(HEADINGS) - len(self._fields) < len(self._signals)

    def _starts_with_numbers(self, column: int) -> bool:
        documents = range(min(ROWS_MEASURED, self._corpus.document_count))
        values = (self._value(document, column) for document in documents)
        return _is_number(next((value for value in values if value is not None), None))

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if self.outcome and index.column() == self.fate_column:
            if role == FATE_ROLE:
                return int(self.outcome.fates[self.order[index.row()]])
        elif role == ALIGNMENT_ROLE and index.column() >= len(HEADINGS):
            return (
                RIGHT if _is_number(self._value(self.order[index.row()], index.column())) else LEFT
            )
        return super().data(index, role)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = DISPLAY_ROLE
    ) -> Any:
        if role == Qt.ItemDataRole.ToolTipRole and section == LENGTH_COLUMN:
            return "Without the end-of-text token, as in a rule"
        if role == Qt.ItemDataRole.ToolTipRole and self._is_signal(section):
            return plain_tooltip(self.columns[section].meaning, wrap=True)
        return super().headerData(section, orientation, role)

    def is_struck_out(self, row: int, column: int) -> bool:
        if column != TEXT_COLUMN or self.outcome is None or not self.strikes_dropped:
            return False
        document = int(self.order[row])
        return document != self.looked_at and int(self.outcome.fates[document]) == Fate.DROPPED

    def tokens(self, row: int) -> range:
        return self._corpus.document(int(self.order[row]))

    def cell(self, row: int, column: int) -> str | int:
        match column:
            case 0:
                return int(self.order[row])
            case 1:
                return document_opening(self._corpus, self.tokens(row))
            case 2:
                return text_length(self._corpus, int(self.order[row]))
            case 3:
                return place_text(self._corpus, self.tokens(row).start)
        if self.outcome and column == self.fate_column:
            return fate_text(self.outcome, int(self.order[row]))
        value = self._value(self.order[row], column)
        if self._is_signal(column) and isinstance(value, int | float):
            return int(value) if float(value).is_integer() else f"{value:.3f}"
        if isinstance(value, bool):
            return "true" if value else "false"
        text = "" if value is None else str(value)  # a year or an ID takes no commas
        return visible(text[:_LONGEST_CELL], " ") + "…" * (len(text) > _LONGEST_CELL)


def _is_number(value: Scalar) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
