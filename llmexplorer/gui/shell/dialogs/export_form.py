"""The choices of an export, with the size of each format."""

import os
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QFileDialog,
    QFormLayout,
    QGridLayout,
    QLineEdit,
    QRadioButton,
    QWidget,
)

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.resources import is_shipped
from llmexplorer.core.base.units import format_size, parse_size
from llmexplorer.core.base.visible import visible
from llmexplorer.core.exports.formats import FORMATS
from llmexplorer.core.exports.layout.format import Export, ExportSettings, Format
from llmexplorer.core.exports.writing.export import estimated_size, what_it_cannot_hold
from llmexplorer.core.exports.writing.recipe_record import recipe_line
from llmexplorer.gui.pages.corpus.recipe.edits.wording import title_of
from llmexplorer.gui.pages.sampling.settings.form import show_document_cut
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import (
    FIELD_WIDTH,
    STRETCH,
    ShareSpinBox,
    WideSpinBox,
    button,
    label,
    named,
    row,
    with_width,
    yielding_label,
)


class ExportForm(QWidget):
    changed = Signal()
    unfolded = Signal()

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._suggested = ""
        self._source: Path | None = None  # that the path is for
        self._formats = self._radio_buttons({f"format_{name}": name for name in FORMATS})
        self._sizes = {name: named(label(), f"size_{name}", "") for name in FORMATS}
        self._summaries = {
            name: named(label(role="muted"), f"summary_{name}", "") for name in FORMATS
        }
        others = ", ".join(name for name, each in FORMATS.items() if not each.has_windows)
        unfold = button(f"Other formats: {others}…", self._unfold, "link")
        self._more = named(unfold, "export_more_formats", "Show the other formats")
        ranges = {"export_all": "All", "export_current": "The current one", "export_range": "From"}
        self._all, self._current, self._some = self._radio_buttons(ranges).values()
        self._first = named(WideSpinBox(), "export_first", "First batch")
        self._last = named(WideSpinBox(), "export_last", "Last batch")
        for bound in (self._first, self._last):
            with_width(bound, FIELD_WIDTH)
            bound.valueChanged.connect(self.changed)
        self._sharded = named(
            QCheckBox("A folder of files, each up to"), "export_sharded", "Split into files"
        )
        self._sharded.toggled.connect(self.changed)
        self._shard_size = named(QLineEdit("1 GB"), "export_shard_size", "Size of each file")
        with_width(self._shard_size, 90)
        self._shard_size.textChanged.connect(self.changed)
        self._validation = named(
            ShareSpinBox(), "export_validation", "Share held out for validation"
        )
        self._validation.share_changed.connect(lambda share: state.change_spec(validation=share))
        self._at_document = named(
            QCheckBox("Cut between documents"), "export_at_document", "Cut between documents"
        )
        self._at_document.clicked.connect(lambda on: state.change_spec(split_at_document=on))
        self._path = named(QLineEdit(), "export_path", "Where to save")
        self._path.textEdited.connect(self.changed)
        self._recipe = named(yielding_label(), "export_recipe", "Recipe")
        self._more_row = row(self._more, STRETCH)
        self._others = self._grid_of(has_windows=False)
        self._rows = self._lay_out()
        self.setLayout(self._rows)
        self.fold()

    def _radio_buttons(self, texts: dict[str, str]) -> dict[str, QRadioButton]:
        group = QButtonGroup(self)
        buttons = {text: named(QRadioButton(text), name, text) for name, text in texts.items()}
        for each in buttons.values():
            group.addButton(each)
        next(iter(buttons.values())).setChecked(True)
        group.buttonToggled.connect(lambda _, checked: self.changed.emit() if checked else None)
        return buttons

    def _lay_out(self) -> QFormLayout:
        bounds = [self._some, self._first, label("to"), self._last]
        form = QFormLayout()
        form.setContentsMargins(0, 0, 0, 0)
        form.setSpacing(10)
        form.addRow("PyTorch", self._grid_of(has_windows=True))
        form.addRow("", self._more_row)
        form.addRow("Others", self._others)
        form.addRow("Batches", row(self._all, self._current, *bounds, STRETCH, spacing=10))
        form.addRow("Files", row(self._sharded, self._shard_size, STRETCH))
        form.addRow("Validation", row(self._validation, self._at_document, STRETCH, spacing=10))
        form.addRow("Recipe", self._recipe)
        form.addRow("Save as", row(self._path, button("Browse…", self._browse)))
        return form

    def _grid_of(self, has_windows: bool) -> QGridLayout:
        grid = QGridLayout()
        grid.setHorizontalSpacing(16)
        grid.setColumnStretch(2, 1)
        names = [name for name, each in FORMATS.items() if each.has_windows == has_windows]
        for line, name in enumerate(names):
            grid.addWidget(with_width(self._formats[name], 100), line, 0)
            grid.addWidget(with_width(self._sizes[name], 64), line, 1)
            grid.addWidget(self._summaries[name], line, 2)
        return grid

    def _show_others(self, is_shown: bool) -> None:
        self._rows.setRowVisible(self._others, is_shown)
        self._rows.setRowVisible(self._more_row, not is_shown)

    def fold(self) -> None:
        """Leaves only PyTorch's formats in view, unless another one is chosen."""
        self._show_others(not self.format.has_windows)

    def _unfold(self) -> None:
        self._formats[self.format.name].setFocus()  # the link is about to go
        self._show_others(True)
        self.unfolded.emit()

    @property
    def format(self) -> Format:
        return next(FORMATS[name] for name, each in self._formats.items() if each.isChecked())

    def choose_format(self, name: str) -> None:
        self._formats[name].setChecked(True)
        if not self.format.has_windows:
            self._unfold()

    def _browse(self) -> None:
        options = QFileDialog.Option.DontConfirmOverwrite  # we ask, once we know what is there
        path, _ = QFileDialog.getSaveFileName(self, "Export as", self._path.text(), options=options)
        if path:
            self._path.setText(path)

    @property
    def _shown_batch(self) -> int | None:
        """That of the Batches tab while it is open, and else the one named under the text.

        They differ under shuffle until the user moves, since that tab starts at batch 0.
        """
        state = self._state
        if state.batch_index is None or state.side is not state.plan.training:
            return None
        batches, window = state.batches_of(state.side), state.window_index
        if state.view.tab == "Batches" or batches is None or window is None:
            return state.batch_index
        place = batches.place_of(window)
        return place[0] if place else state.batch_index

    def _batches(self) -> slice:
        if self._current.isChecked():
            current = self._shown_batch or 0
            return slice(current, current + 1)
        if self._some.isChecked():
            return slice(self._first.number(), self._last.number() + 1)
        return slice(None)

    def settings(self) -> ExportSettings:
        if not self._path.text().strip():
            raise SettingError("Say where to save the export.")
        settings = ExportSettings(Path(os.path.expanduser(self._path.text())), self.format)
        if not self.format.has_windows:
            return settings
        shard_size = parse_size(self._shard_size.text()) if self._sharded.isChecked() else None
        return replace(settings, batches=self._batches(), shard_size=shard_size)

    def refresh(self) -> None:
        state, training = self._state, self._state.plan.training
        has_batches = self.format.has_windows
        shown = self._shown_batch
        has_current = shown is not None
        if self._current.isChecked() and not has_current:
            self._all.setChecked(True)
        self._current.setText(
            f"The current one ({shown:,})" if shown is not None else "The current one"
        )
        for widget in (self._all, self._some, self._sharded):
            widget.setEnabled(has_batches)
        self._current.setEnabled(has_batches and has_current)
        self._shard_size.setEnabled(has_batches and self._sharded.isChecked())
        for bound in (self._first, self._last):
            # Until a range is chosen, it starts out as the batch that the app shows.
            number = bound.number() if self._some.isChecked() else shown or 0
            bound.show_number(number, max(0, training.batch_count - 1))
            bound.setEnabled(has_batches and self._some.isChecked())
        self._validation.show_share(state.spec.validation)
        keeps_documents = self.format.holds_documents or self.format.indexes_documents
        show_document_cut(self._at_document, state.spec, state.recipe.split_by, keeps_documents)
        steps = [*map(title_of, state.edits), recipe_line(state.recipe)]
        line = " · ".join(filter(None, steps)).replace("split by hash", "scattered validation")
        self._recipe.setText(visible(line, " "))
        self._rows.setRowVisible(self._recipe, bool(state.edits) or not state.recipe.is_empty)
        for name, size in self._sizes.items():
            batches = self._batches() if FORMATS[name].has_windows else slice(None)
            settings = ExportSettings(Path("x"), FORMATS[name], batches)
            estimate = estimated_size(Export(state.corpus, state.plan, settings))
            lacking = what_it_cannot_hold(FORMATS[name], state.spec)
            size.setText("—" if lacking else format_size(estimate))
            summary = f"cannot hold {lacking}" if lacking else FORMATS[name].summary
            self._summaries[name].setText(summary)
        self._suggest_name(is_folder=not has_batches or self._sharded.isChecked())

    def _suggest_name(self, is_folder: bool) -> None:
        """Suggests a name beside the source, until the user chooses a place for that source."""
        request = self._state.corpus.request
        source = Path(os.path.abspath(request.paths[0])) if request else Path.home() / "text"
        if request and is_shipped(source):
            source = Path.home() / source.name
        ending = "" if is_folder else self.format.ending
        name = f"{source.name.split('.')[0]}-{self.format.name}{ending}"
        suggested = str(source.parent / name)
        if source != self._source or self._path.text() == self._suggested != suggested:
            self._path.setText(suggested)
        self._source, self._suggested = source, suggested
