"""What the table models share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt

from llmexplorer.core.base.visible import visible_bytes
from llmexplorer.core.tokenizers.vocabulary import Vocabulary

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()
# As plain numbers: views ask for many roles of every cell, and enums are slow to look up.
DISPLAY_ROLE = int(Qt.ItemDataRole.DisplayRole)
ALIGNMENT_ROLE = int(Qt.ItemDataRole.TextAlignmentRole)
USER_ROLE = int(Qt.ItemDataRole.UserRole)
CELL_ROLE = USER_ROLE + 1  # text, a number or chips, as `cell` returns it
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
MOST_ROWS = 2_000_000  # a Qt table slows with its rows, and hangs past 2^31 pixels


@dataclass(frozen=True)
class Chips:
    """A cell that shows tokens."""

    ids: Sequence[int]
    vocabulary: Vocabulary
    first: int = 0  # the first token's index, which decides the tints
    keep_end: bool = False  # set flush right, and cut at the start
    is_cut: bool = False  # there are more tokens than these
    starts_left: bool = False  # although the end is kept

    def __str__(self) -> str:
        return visible_bytes(self.vocabulary.bytes_of(self.ids), " ")


def cell_text(cell: str | int | Chips) -> str:
    return f"{cell:,}" if isinstance(cell, int) else str(cell)


class RowsModel(QAbstractTableModel):
    """Named columns over rows that are computed only when they are shown."""

    headings: tuple[str, ...] = ()
    right_aligned: tuple[int, ...] = ()
    _row_count = 0

    def cell(self, row: int, column: int) -> str | int | Chips:
        raise NotImplementedError

    @contextmanager
    def resetting(self, row_count: int) -> Iterator[None]:
        self.beginResetModel()
        self._row_count = min(row_count, MOST_ROWS)
        yield
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else self._row_count

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.headings)

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role == ALIGNMENT_ROLE:
            return RIGHT if index.column() in self.right_aligned else LEFT
        if role not in (DISPLAY_ROLE, CELL_ROLE) or not index.isValid():
            return None
        cell = self.cell(index.row(), index.column())
        return cell if role == CELL_ROLE else cell_text(cell)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = DISPLAY_ROLE
    ) -> Any:
        if role == DISPLAY_ROLE and orientation == Qt.Orientation.Horizontal:
            return self.headings[section]
        if role == ALIGNMENT_ROLE:
            return RIGHT if section in self.right_aligned else LEFT
        return None
