"""One word on a whole page: its tokens, a large merge tree, and its bytes and variants."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from llmexplorer.gui.pages.merges.parts import MergeWidgets
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column, holder, label, row, rule, scrolling
from llmexplorer.gui.widgets.painting.picture import Picture
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_ABOVE_THE_TREE = 86  # one row of tokens, and the heading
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
        tables = row(spacing=24)
        details: dict[str, QWidget] = {"Bytes": parts.bytes, "Variants": parts.variants}
        for title, table in details.items():
            titled = column(label(title, "heading"))
            titled.addWidget(table, 1)
            tables.addLayout(titled, 1)
        body = column(parts.tokens, parts.remark, rule(), heading)
        body.addWidget(parts.merges, 3)
        body.addWidget(rule())
        body.addLayout(tables, 2)
        controls = row(spacing=14)
        controls.addLayout(parts.entry, 1)
        controls.addLayout(row(parts.summary, parts.find), 1)
        self._body = scrolling(holder(body))
        self.setLayout(column(controls, self._body, margin=12, spacing=10))
        follow_zoom(self, self._keep_room)
        parts.take_word()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._keep_room()

    def _keep_room(self) -> None:
        """Keeps the tree and its arrows in view on a short page, where the tables scroll."""
        in_view = self._body.height() - px(_ABOVE_THE_TREE)
        self._parts.merges.setMinimumHeight(max(px(120), min(px(190), in_view)))
        self._parts.bytes.setMinimumHeight(px(130))

    def picture(self) -> Picture:
        return self._parts.picture()
