"""The Embeddings tab, and its two settings in the Model card."""

from collections.abc import Hashable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QGuiApplication, QShowEvent
from PySide6.QtWidgets import QWidget

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.model import embedding_code
from llmexplorer.core.model.embeddings import (
    BOOK_EXAMPLE,
    MOST_POSITIONS,
    Neighbour,
    Seeded,
    Strip,
    nearest,
    strip_of,
)
from llmexplorer.core.workspace import HIGHEST_EMBEDDING_SEED, MOST_EMBEDDING_WIDTH
from llmexplorer.gui.pages.model.embeddings.drawing import MOST_COLUMNS, Drawing
from llmexplorer.gui.pages.model.embeddings.marks import ABOVE_ZERO, BELOW_ZERO, Token
from llmexplorer.gui.pages.model.embeddings.neighbours import NeighbourLine
from llmexplorer.gui.pages.model.embeddings.scenes import (
    CurrentBatch,
    Sizes,
    example_scene,
    window_scene,
)
from llmexplorer.gui.pages.sampling.navigator import Navigator
from llmexplorer.gui.pages.sampling.row_cells import RowCells
from llmexplorer.gui.state.descriptions import why_no_window, window_settings
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import (
    FIELD_WIDTH,
    STRETCH,
    Segments,
    WideSpinBox,
    button,
    column,
    holder,
    label,
    named,
    row,
    rule,
    set_margins,
    with_width,
)
from llmexplorer.gui.widgets.labels import FittingLabel
from llmexplorer.gui.widgets.painting.picture import Key, Picture

_NEIGHBOURS = 12
_COPY, _COPIED_MS = "Copy as Python", 1500
_LEGEND = Key("below zero", lambda _: BELOW_ZERO), Key("above zero", lambda _: ABOVE_ZERO)
_SUM = "Each ID picks a row of one table, and each position a row of another."
_NO_POSITIONS = "Each ID picks a row. This model has no table of positions to add."
_EXAMPLE = "A vocabulary of six, in three dimensions. An ID is just the number of a row."
_RANDOM = (
    "In a table of random numbers, nearness means nothing yet. "
    "Load GPT-2, or train a trial, and look again."
)
_COSINE = "By the cosine between rows of the token table: 1 is the same direction, 0 is unrelated."
_SHARED = "The trial did not keep this token. It shares one row with all others that were left out."


class EmbeddingsPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._strip: Strip | None = None
        self._strip_tables: Hashable = None  # that `_strip` was cut from
        self._asked_strip: Hashable = None
        self._asked_nearest: Hashable = None
        self._found: list[Neighbour] | None = []
        self._problem = ""
        self._own_line = 0  # the current one, where no selected token says which

        self._caption = named(FittingLabel(), "embeddings_caption", "")
        choices = {"window": "This window", "example": "The book's 6 × 3"}
        self._subject = Segments("embedding_subject", "What to look up", choices)
        self._subject.chosen.connect(self._choose_subject)
        self._copy = named(button(_COPY, self._copy_as_python, "link"), "copy_embeddings", _COPY)
        self._copied = QTimer(self, singleShot=True, interval=_COPIED_MS)
        self._copied.timeout.connect(lambda: self._copy.setText(_COPY))
        self._drawing = Drawing()
        self._drawing.chosen.connect(self._choose_line)
        self._drawing.columns_moved.connect(self._ask_for_strip)
        self._neighbours = NeighbourLine()
        self._note = named(FittingLabel(), "nearest_note", "")
        self._nearest = holder(column(rule(), self._neighbours, self._note, spacing=5))
        layout = column(row(self._caption, self._subject, self._copy), self._drawing, self._nearest)
        layout.setStretchFactor(self._drawing, 1)
        set_margins(layout, 14, 8, 12, 8)
        self.setLayout(layout)

        self._width = self._field("embedding_width", "dimensions", 1, MOST_EMBEDDING_WIDTH)
        self._seed = self._field("embedding_seed", "seed of the tables", 0, HIGHEST_EMBEDDING_SEED)
        self._form = holder(
            column(
                row(label("dimensions"), STRETCH, self._width),
                row(label("seed"), STRETCH, self._seed),
            )
        )
        self.side = holder(column(self._form))
        self.text_footer = Navigator(state)

        for signal in (state.window_changed, state.selection_changed, state.view_changed):
            signal.connect(self._refresh)
        state.display_changed.connect(self._refresh)
        state.model.changed.connect(self._refresh)

    def _field(self, name: str, description: str, lowest: int, highest: int) -> WideSpinBox:
        field = with_width(named(WideSpinBox(), name, description), FIELD_WIDTH)
        field.setRange(lowest, highest)
        field.show_number(getattr(self._state.view, name))
        field.valueChanged.connect(lambda value: self._state.change_view(**{name: int(value)}))
        return field

    def picture(self) -> Picture:
        seeded = self._seeded()
        tables = f"seed {seeded.seed}" if seeded else "the model's tables"
        if not self._state.view.embedding_example:
            tables = f"{window_settings(self._state)} · {tables}"
        return Picture(self._drawing, tables, _LEGEND)

    def showEvent(self, event: QShowEvent) -> None:
        if self._problem:
            self._asked_strip = self._asked_nearest = None
        self._refresh()

    def _seeded(self) -> Seeded | None:
        """Returns None where the tables are a model's."""
        state, view = self._state, self._state.view
        if view.embedding_example:
            return BOOK_EXAMPLE
        if state.model.source:
            return None
        sizes = state.corpus.tokenizer.n_vocab, state.plan.spec.max_length
        return Seeded(*sizes, view.embedding_width, view.embedding_seed)

    def _tables(self) -> Hashable:
        """Returns what tells these tables from all others, or None while there are none."""
        model = self._state.model
        return self._seeded() or ((model.source, model.version) if model.is_usable else None)

    def _known_strip(self) -> Strip | None:
        return self._strip if self._strip_tables == self._tables() else None

    def _sizes(self) -> Sizes:
        if seeded := self._seeded():
            return Sizes(seeded.vocab_size, seeded.context, seeded.width)
        facts, strip = self._state.model.facts, self._known_strip()
        if facts is None or strip is None:
            return Sizes(0, 0, facts.width if facts else 0)
        positions = None if strip.positions is None else len(strip.positions)
        return Sizes(len(strip.tokens), positions, strip.width)

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        view = self._state.view
        self._subject.show_value("example" if view.embedding_example else "window")
        if seeded := self._seeded():
            self._width.show_number(seeded.width)
            self._seed.show_number(seeded.seed)
        self._form.setVisible(not self._state.model.source)
        self._form.setEnabled(not view.embedding_example)
        self._ask_for_strip()
        self._draw()
        self._ask_for_nearest()

    def _draw(self) -> None:
        state, strip, sizes = self._state, self._known_strip(), self._sizes()
        window_index, problem = state.window_index, self._problem
        if self._seeded() is None and state.model.problem:
            problem = "This model cannot be used yet. The Model card says why."
        if problem:
            scene = None
        elif state.view.embedding_example:
            scene = example_scene(strip)
        else:
            scene = (
                None if window_index is None else window_scene(state, window_index, sizes, strip)
            )
        line = min(self._current_line(), scene.count - 1) if scene else 0
        self._drawing.show_scene(scene, line, "" if scene else problem or why_no_window(state))
        caption = _NO_POSITIONS if sizes.positions is None else _SUM
        self._caption.show_facts(_EXAMPLE if state.view.embedding_example else caption)
        self._copy.setEnabled(scene is not None and (strip or self._seeded()) is not None)

    def _current_line(self) -> int:
        state, window_index = self._state, self._state.window_index
        if window_index is not None and not state.view.embedding_example:
            for position in state.selected_positions:
                if (line := state.side.column_of(window_index, position)) is not None:
                    return line
        return self._own_line

    def _choose_subject(self, subject: str) -> None:
        self._own_line = 0
        self._state.change_view(embedding_example=subject == "example")

    def _choose_line(self, line: int) -> None:
        state, window_index = self._state, self._state.window_index
        self._own_line = line
        if window_index is None or state.view.embedding_example:
            self._refresh()
            return
        position = RowCells(state.corpus, state.plan, state.side.spans(window_index)).position(line)
        if position is None:  # padding is no token of the text
            state.select(range(0))
        else:
            state.select_position(position, window_index)

    def _ask_for_strip(self) -> None:
        """Asks for twice the columns that fit, so that those in view are always among them."""
        tables, first = self._tables(), self._drawing.first_column // MOST_COLUMNS * MOST_COLUMNS
        if (tables, first) == self._asked_strip:
            return
        self._asked_strip, self._problem = (tables, first), ""
        if tables is None:
            self._state.model.cancel("embedding strip")
            return
        self._state.model.call(
            strip_of,
            self._seeded(),
            range(first, first + 2 * MOST_COLUMNS),
            key="embedding strip",
            on_done=partial(self._take_strip, tables),
            on_error=self._fail,
            urgent=True,
            uses_model=self._seeded() is None,
        )

    def _take_strip(self, tables: Hashable, strip: Strip) -> None:
        self._strip, self._strip_tables = strip, tables
        self._refresh()

    def _fail(self, error: ExplorerError) -> None:
        self._problem = error.problem.message
        self._refresh()

    def _ask_for_nearest(self) -> None:
        scene, tables, seeded = self._drawing.scene, self._tables(), self._seeded()
        is_shown = scene is not None and not self._state.view.embedding_example
        self._nearest.setVisible(is_shown)
        if scene is None or not is_shown:
            return
        token, tokenizer = scene.line_at(self._drawing.current).token, self._state.corpus.tokenizer
        asked = (tables, token.id, tokenizer.n_vocab) if self._known_strip() else None
        if asked != self._asked_nearest:
            self._asked_nearest, self._found = asked, []
            self._state.model.cancel("nearest tokens")
            if asked:
                self._state.model.call(
                    nearest,
                    *(seeded, token.id, tokenizer.n_vocab, _NEIGHBOURS),
                    key="nearest tokens",
                    on_done=self._take_nearest,
                    on_error=self._fail,
                    urgent=True,
                    uses_model=seeded is None,
                )
        found = [
            (Token.of(tokenizer.vocabulary, each.token_id, place), each.similarity)
            for place, each in enumerate(self._found or [], token.place + 1)
        ]
        self._neighbours.show_tokens(token, found)
        note = _RANDOM if seeded else _SHARED if self._found is None else _COSINE
        waiting = "PyTorch is drawing the tables…" if seeded else "Reading the model's tables…"
        if tables is None:
            waiting = "The numbers come once the model is loaded."
        self._note.show_facts(note if asked else waiting)

    def _take_nearest(self, found: list[Neighbour] | None) -> None:
        self._found = found
        self._refresh()

    def _copy_as_python(self) -> None:
        try:
            QGuiApplication.clipboard().setText(self._python())
        except ExplorerError as error:
            self._state.requests.notice.emit(Notice(error.problem.message))
            return
        self._copy.setMinimumWidth(self._copy.width())
        self._copy.setText("Copied.")
        self._copied.start()

    def _python(self) -> str:
        state, seeded, strip = self._state, self._seeded(), self._known_strip()
        if state.view.embedding_example:
            return embedding_code.example_code()
        batch = CurrentBatch(state, state.window_index or 0)
        length = state.plan.spec.max_length
        if length > MOST_POSITIONS:
            raise ExplorerError(
                f"At most {MOST_POSITIONS:,} IDs can be copied, and max_length is {length:,}."
            )
        lookup = batch.lookup(whole=batch.size * length <= MOST_POSITIONS)
        if seeded:
            return embedding_code.seeded_code(seeded, lookup)
        assert strip is not None  # the button waits for it
        model, has_positions = state.model, strip.positions is not None
        return embedding_code.model_code(model.source, model.heads, lookup, has_positions)
