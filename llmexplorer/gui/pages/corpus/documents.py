"""The corpus's documents."""

from typing import Any

from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from llmexplorer.core.analysis.document_order import Property, by_field, by_property
from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.fields import Column
from llmexplorer.core.sources.texts import MOST_FIELDS, Scalar
from llmexplorer.gui.pages.corpus.rows import (
    PLACE_HEADING,
    CorpusRows,
    RoomyTable,
    follow,
    place_text,
    place_width,
    sorting_caption,
    text_width,
)
from llmexplorer.gui.state.descriptions import document_opening
from llmexplorer.gui.state.jobs import Job, in_process_if_large
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column, named, row, yielding_label
from llmexplorer.gui.widgets.messages import JobProgress
from llmexplorer.gui.widgets.picture import Picture
from llmexplorer.gui.widgets.table_model import (
    ALIGNMENT_ROLE,
    DISPLAY_ROLE,
    LEFT,
    MOST_ROWS,
    RIGHT,
    Index,
)
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_HEADINGS = ("#", "Starts with", "Tokens", PLACE_HEADING)
_TEXT_COLUMN, _LENGTH_COLUMN, _PLACE_COLUMN = 1, 2, 3
_PROPERTIES: dict[int, Property] = {
    _TEXT_COLUMN: "opening",
    _LENGTH_COLUMN: "tokens",
    _PLACE_COLUMN: "place",
}
_NARROWEST_TEXT, _WIDEST_FIELD = 200, 200
_ROWS_MEASURED = 20
_ASCENDING_FIRST = [at for at in range(len(_HEADINGS) + MOST_FIELDS) if at != _LENGTH_COLUMN]


class DocumentsModel(CorpusRows):
    """A row for each document, and after the fixed columns one for each field."""

    headings: tuple[str, ...] = _HEADINGS
    muted = (0, _PLACE_COLUMN)

    def show(self, corpus: Corpus, order: Indices | range) -> None:
        with self.resetting(len(order)):
            self._corpus, self.order = corpus, order
            names = corpus.facts.field_names
            self._fields = [corpus.column(name) for name in names]
            self.headings = (*_HEADINGS, *(visible(name, " ") for name in names))
            self.with_tooltip = tuple(range(_PLACE_COLUMN, len(self.headings)))
            numeric = [
                at
                for at, each in enumerate(self._fields, len(_HEADINGS))
                if _starts_with_numbers(each)
            ]
            self.right_aligned = (0, _LENGTH_COLUMN, *numeric)

    def _value(self, row: int, column: int) -> Scalar:
        text_index = self._corpus.text_of(self.tokens(row).start)
        return self._fields[column - len(_HEADINGS)].value(text_index)

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role == ALIGNMENT_ROLE and index.column() >= len(_HEADINGS):
            return RIGHT if _is_number(self._value(index.row(), index.column())) else LEFT
        return super().data(index, role)

    def tokens(self, row: int) -> range:
        return self._corpus.document(int(self.order[row]))

    def cell(self, row: int, column: int) -> str | int:
        match column:
            case 0:
                return int(self.order[row])
            case 1:
                return document_opening(self._corpus, self.tokens(row))
            case 2:
                return len(self.tokens(row))
            case 3:
                return place_text(self._corpus, self.tokens(row).start)
        value = self._value(row, column)
        if isinstance(value, bool):
            return "true" if value else "false"
        return "" if value is None else visible(str(value), " ")  # a year or an ID takes no commas


def _is_number(value: Scalar) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _starts_with_numbers(field: Column) -> bool:
    values = (field.value(text_index) for text_index in range(_ROWS_MEASURED))
    return _is_number(next((value for value in values if value is not None), None))


class DocumentsPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._sorting = Job(self)
        self._sorting.failed.connect(state.report)
        self._model = DocumentsModel()
        self._table = RoomyTable(self._model, "documents", "Documents")
        self._sized_for: tuple[object, ...] = ()
        self._table.cut_at_the_start(_PLACE_COLUMN)
        self._table.sort_on_request(0, self._sort, ascending_first=_ASCENDING_FIRST)
        self._table.empty_hint = lambda: "There is no text."
        self._table.chosen.connect(self._lead_to_text)
        self._summary = named(yielding_label(), "documents_summary", "")
        heading = row(self._summary, JobProgress(self._sorting, self._stop_sorting), margin=4)
        self.setLayout(column(heading, self._table, margin=6, spacing=2))
        state.corpus_replaced.connect(self._forget_fields)
        state.corpus_changed.connect(self._take_corpus)
        state.selection_changed.connect(self._show_selection)
        self._take_corpus()
        follow_zoom(self, self._fill_width)

    def picture(self) -> Picture:
        count = counted(self._state.corpus.document_count, "document")
        return Picture(
            self._table, f"{count} · {sorting_caption(self._model, self._table.sorting)}"
        )

    def _forget_fields(self) -> None:
        self._sized_for = ()
        if self._table.sorting.column >= len(_HEADINGS):
            self._table.show_sorting(0, False)

    def _take_corpus(self) -> None:
        corpus = self._state.corpus
        summary = counted(corpus.document_count, "document") + (
            "" if corpus.complete else " so far"
        )
        if corpus.document_count > MOST_ROWS:
            summary += f" · {MOST_ROWS:,} are listed; Go to (Ctrl+G) reaches all"
        self._summary.setText(summary)
        self._model.show(corpus, range(corpus.document_count))
        self._size_columns()
        self._show_selection()
        if self._table.sorting != (0, False):
            self._sort()

    def _sort(self) -> None:
        """Starts sorting. The rows stay as they are until their new order is known."""
        corpus = self._state.corpus
        position, descending = self._table.sorting
        self._sorting.cancel()
        if position == 0:
            order = range(corpus.document_count)
            self._show_order(order[::-1] if descending else order)
        elif not corpus.complete:
            self._summary.setText("They are sorted when the whole corpus is read.")
        elif position in _PROPERTIES:
            work = in_process_if_large(by_property, corpus, _PROPERTIES[position], descending)
            self._sorting.start(work, self._show_order)
        else:
            name = corpus.facts.field_names[position - len(_HEADINGS)]
            work = in_process_if_large(by_field, corpus, name, descending)
            self._sorting.start(work, self._show_order)

    def _stop_sorting(self) -> None:
        self._table.show_sorting(0, False)
        self._sort()

    def _show_order(self, order: Indices | range) -> None:
        self._model.show(self._state.corpus, order)
        self._show_selection()
        self._table.scrollToTop()

    def _size_columns(self) -> None:
        """Fits the columns to new fields, and leaves them alone while a corpus only grows."""
        model, corpus = self._model, self._state.corpus
        if self._sized_for == (model.headings, corpus.complete):
            return
        self._sized_for = model.headings, corpus.complete
        rows = range(min(_ROWS_MEASURED, model.rowCount()))
        number_width = text_width(["0,000", f"{corpus.document_count:,}"])
        widths = [number_width, _NARROWEST_TEXT, 84, place_width(corpus)]
        for position in range(len(_HEADINGS), len(model.headings)):
            texts = [
                model.headings[position],
                *(str(model.cell(at, position)) for at in rows),
            ]
            widths.append(min(_WIDEST_FIELD, text_width(texts)))
        self._table.set_widths(widths)
        self._fill_width()

    def _fill_width(self) -> None:
        """Gives the text what the other columns leave. Many fields scroll rather than crush it."""
        table = self._table
        others = table.horizontalHeader().length() - table.columnWidth(_TEXT_COLUMN)
        room = table.width() - table.verticalScrollBar().sizeHint().width()
        table.setColumnWidth(_TEXT_COLUMN, max(px(_NARROWEST_TEXT), room - others))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fill_width()

    def _lead_to_text(self, index: QModelIndex) -> None:
        self._state.select_token(self._model.tokens(index.row()).start)

    def _show_selection(self) -> None:
        state = self._state
        if state.selection:
            follow(self._table, self._model.order, state.corpus.document_of(state.selection[0]))
