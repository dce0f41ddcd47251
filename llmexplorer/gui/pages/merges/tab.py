"""One word on a whole page: its tokens, a large merge tree, and its bytes and variants."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QSizePolicy, QWidget

from llmexplorer.gui.pages.merges.parts import MergeWidgets
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column, holder, label, row, rule, scrolling
from llmexplorer.gui.widgets.painting.picture import Picture
from llmexplorer.gui.widgets.zoom import content_px, follow_zoom, px

_LEAST_TREE, _LEAST_TABLE = 190, 130
_TALL_HEIGHT = 480  # below this the tables stand beside the tree
_HOW_TO_READ = "Read upwards: bytes merge in pairs, lowest rank first, never across a dashed line."


class MergesTab(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._parts = parts = MergeWidgets(self, state, "page_", 20)
        parts.tree.largest_scale = 1.9
        for part in (parts.merges, parts.bytes, parts.variants):
            part.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        heading = row(label("Merges", "heading"), spacing=10)
        heading.addWidget(label(_HOW_TO_READ, "muted", wrap=True), 1)
        self._tables = tables = row()
        details: dict[str, QWidget] = {"Bytes": parts.bytes, "Variants": parts.variants}
        for title, table in details.items():
            titled = column(label(title, "heading"))
            titled.addWidget(table, 1)
            tables.addLayout(titled, 1)
        word = column(parts.tokens, parts.remark, rule(), heading)
        word.addWidget(parts.merges, 1)
        self._rule = rule()
        self._halves = column(word, self._rule, tables)
        controls = row(spacing=14)
        controls.addLayout(parts.entry, 1)
        controls.addLayout(row(parts.summary, parts.find), 1)
        self.setLayout(column(controls, scrolling(holder(self._halves)), margin=12, spacing=10))
        follow_zoom(self, self._arrange)
        parts.take_word()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        is_tall, ways = self.height() >= content_px(_TALL_HEIGHT), QBoxLayout.Direction
        self._halves.setDirection(ways.TopToBottom if is_tall else ways.LeftToRight)
        self._tables.setDirection(ways.LeftToRight if is_tall else ways.TopToBottom)
        self._halves.setSpacing(px(6 if is_tall else 18))
        self._tables.setSpacing(px(24 if is_tall else 6))
        self._halves.setStretch(0, 2 if is_tall else 7)
        self._halves.setStretch(2, 1 if is_tall else 4)
        self._rule.setVisible(is_tall)
        self._parts.merges.setMinimumHeight(px(_LEAST_TREE if is_tall else _LEAST_TREE // 2))
        for table in (self._parts.bytes, self._parts.variants):
            table.setMinimumHeight(px(_LEAST_TABLE if is_tall else _LEAST_TABLE // 2))

    def picture(self) -> Picture:
        return self._parts.picture()
