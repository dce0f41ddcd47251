"""The files that were found, each with a tick box, and the globs that the ticks become."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from llmexplorer.core.base.units import counted, format_size
from llmexplorer.core.base.visible import visible
from llmexplorer.core.preview import FoundFile
from llmexplorer.core.sources.report import Skip
from llmexplorer.gui.shell.reading.form import as_line, as_names
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import STRETCH, column, label, named, plain_tooltip, row
from llmexplorer.gui.widgets.table_model import DISPLAY_ROLE, Index, RowsModel
from llmexplorer.gui.widgets.tables import Table
from llmexplorer.gui.widgets.zoom import px

_CHECK_ROLE = int(Qt.ItemDataRole.CheckStateRole)
_COLOUR_ROLE = int(Qt.ItemDataRole.ForegroundRole)
_TOOLTIP_ROLE = int(Qt.ItemDataRole.ToolTipRole)
_NARROWEST_WITH_SIZES = 240


class FilesModel(RowsModel):
    headings = ("File", "Size, or why it is skipped")
    right_aligned = (1,)
    ticked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.files: Sequence[FoundFile] = []
        self.ticks: dict[str, bool] = {}  # by name: those that are not globs yet
        self.binary: set[str] = set()  # only reading tells
        self._reasons: Sequence[Skip | None] = []

    def show(self, files: Sequence[FoundFile], reasons: Sequence[Skip | None]) -> None:
        self.ticks, self._reasons = {}, reasons
        if files is not self.files:
            with self.resetting(len(files)):
                self.files = files

    def _reason(self, row: int) -> Skip | None:
        name = self.files[row].name
        if name in self.ticks:
            return None if self.ticks[name] else Skip.EXCLUDED
        return Skip.BINARY if name in self.binary else self._reasons[row]

    def _may_tick(self, row: int) -> bool:
        return bool(self.files[row].path) and self.files[row].name not in self.binary

    def toggle(self, row: int) -> None:
        if self._may_tick(row):
            self.ticks[self.files[row].name] = self._reason(row) is not None
            self.dataChanged.emit(self.index(row, 0), self.index(row, 1))
            self.ticked.emit()

    def cell(self, row: int, column: int) -> str:
        found = self.files[row]
        if column == 0:
            return visible(found.name, " ")
        if reason := self._reason(row):
            return str(reason)
        return format_size(found.file.size) if found.file and not found.is_member else "packed"

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        row, is_name = index.row(), index.column() == 0
        if role == _CHECK_ROLE and is_name and self._may_tick(row):
            return Qt.CheckState.Unchecked if self._reason(row) else Qt.CheckState.Checked
        if role == _COLOUR_ROLE and (self._reason(row) or not is_name):
            return QColor(theme.current().muted)
        if role == _TOOLTIP_ROLE:
            return plain_tooltip(f"{self.cell(row, 0)} · {self.cell(row, 1)}")
        return super().data(index, role)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsUserCheckable

    def setData(self, index: Index, value: Any, role: int = _CHECK_ROLE) -> bool:
        self.toggle(index.row())
        return True


class _FilesTable(Table):
    space_pressed = Signal(int)  # in this row, whichever cell is current

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and self.currentIndex().isValid():
            self.space_pressed.emit(self.currentIndex().row())
        else:
            super().keyPressEvent(event)


class FilesPane(QWidget):
    changed = Signal(object)  # globs that were typed, by setting

    def __init__(self) -> None:
        super().__init__()
        self.model = FilesModel()
        self.table = _FilesTable(self.model, "reading_files", "Files found")
        self.table.horizontalHeader().hide()
        self.table.set_widths([0, 100])
        self.table.cut_at_the_start(0)
        self.table.empty_hint = lambda: "Looking for files…"
        self.table.space_pressed.connect(self.model.toggle)
        self._count = label(role="muted")
        self.globs = {
            "include": QLineEdit(placeholderText="All, or such as *train*, *.txt"),
            "exclude": QLineEdit(placeholderText="None"),
        }
        form = QFormLayout()
        for name, line in self.globs.items():
            tooltip = "Names with commas between them; * is anything. /a.txt is the top one alone."
            tooltip += " Exclude wins."
            form.addRow(name.title(), named(line, f"reading_{name}", name.title(), tooltip))
            line.textEdited.connect(
                lambda text, name=name: self.changed.emit({name: as_names(text)})
            )
        heading = row(label("Files", "heading"), STRETCH, self._count)
        self.setLayout(column(heading, self.table, form, spacing=8))

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Gives the names all the room where it is short. The tooltips still hold the rest."""
        super().resizeEvent(event)
        self.table.setColumnHidden(1, self.width() < px(_NARROWEST_WITH_SIZES))

    @property
    def has_choices(self) -> bool:
        """One plain file leaves nothing to choose, unless there is a glob to take back."""
        files = self.model.files
        has_globs = any(line.text() for line in self.globs.values())
        return has_globs or len(files) != 1 or files[0].is_member

    def show_files(self, files: Sequence[FoundFile], reasons: Sequence[Skip | None]) -> None:
        self.model.show(files, reasons)
        self.table.refresh_cells()
        skipped = len(files) - reasons.count(None)
        if self.model.binary:
            pairs = zip(files, reasons, strict=True)
            skipped += sum(not reason and each.name in self.model.binary for each, reason in pairs)
        count = counted(len(files) - skipped, "file")
        self._count.setText(f"{count} read, {skipped:,} skipped" if skipped else count)

    def show_settings(self, settings: Mapping[str, Any]) -> None:
        for name, line in self.globs.items():
            text = as_line(settings.get(name))
            if as_names(text) != as_names(line.text()):
                line.setText(text)
                line.setCursorPosition(0)
