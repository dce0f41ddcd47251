"""One word, clicked or typed, on a small card: its fragments, and a tab for each detail."""

from PySide6.QtCore import QMargins, Qt
from PySide6.QtWidgets import QSizePolicy, QTabWidget, QWidget

from llmexplorer.gui.pages.merges.parts import MergeWidgets
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.text_panel import FillButton
from llmexplorer.gui.widgets.controls import column, holder, label, named, row
from llmexplorer.gui.widgets.painting.picture import Picture
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_MARGINS = QMargins(14, 6, 14, 4)


class MergesCard(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._parts = parts = MergeWidgets(self, state, "", 15)
        tabs = named(QTabWidget(), "word_tabs", "Details of the word")
        tabs.addTab(parts.merges, "Merges")
        tabs.addTab(parts.bytes, "Bytes")
        tabs.addTab(parts.variants, "Variants")
        tabs.setCornerWidget(parts.find)
        tabs.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        follow_zoom(self, lambda: tabs.setMinimumHeight(px(130)))
        parts.summary.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        heading = row(label("Word", "heading"), parts.summary, FillButton(state, "word"))
        self._top = column(heading, parts.entry, spacing=5)
        self._fragments = holder(column(parts.fragments, parts.remark, spacing=5))
        self._tabs = tabs
        layout = column(self._top, self._fragments, spacing=5)
        layout.addWidget(tabs, 1)
        layout.setAlignment(self._top, Qt.AlignmentFlag.AlignTop)
        layout.setContentsMargins(_MARGINS)
        self.setLayout(layout)
        state.view_changed.connect(self._follow_view)
        self._follow_view()
        parts.start()

    def fold_to(self, height: int) -> None:
        """Leaves out the tabs, and then the fragments, if this height has no room for them."""
        margins, fragments = _MARGINS, self._fragments
        width = self.width() - margins.left() - margins.right()
        needed = margins.top() + self._top.minimumSize().height() + margins.bottom()
        needed += px(5) + max(fragments.minimumSizeHint().height(), fragments.heightForWidth(width))
        fragments.setVisible(needed <= height)
        self._tabs.setVisible(needed + px(5) + self._tabs.minimumHeight() <= height)

    def _follow_view(self) -> None:
        self._parts.tree.largest_scale = 2.2 if self._state.view.filled == "word" else 1.25

    def picture(self) -> Picture:
        return self._parts.picture()
