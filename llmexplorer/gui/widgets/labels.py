"""Labels for text that changes often, and that must not move or widen what is around them."""

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from llmexplorer.gui.widgets.controls import plain_tooltip, with_role

_MOST_WIDTHS = 3  # measured again for each text; with more, the layout asks anew


class SteadyLabel(QWidget):
    """Holds a label in whatever width is left, and tells the layout only of another height.

    A label that stands in a layout itself has the whole page laid out again for each new text.
    """

    def __init__(self, label: QLabel) -> None:
        super().__init__()
        self._label = label
        self._heights: dict[int, int] = {}  # what the layout was told, for each width
        self._line_height = 0
        label.setParent(self)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(label.wordWrap())
        self.setSizePolicy(policy)

    def sizeHint(self) -> QSize:
        self._label.ensurePolished()
        self._line_height = self._label.fontMetrics().height()
        return QSize(0, self._line_height)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def heightForWidth(self, width: int) -> int:
        if width not in self._heights:
            self._heights[width] = self._label.heightForWidth(width)
        return self._heights[width]

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._label.resize(self.size())

    def event(self, event: QEvent) -> bool:
        # The label's requests reach only a parent that is shown.
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Show):
            self._measure()
        return super().event(event)

    def _measure(self) -> None:
        label, heights = self._label, {}
        if len(self._heights) <= _MOST_WIDTHS:
            heights = {width: label.heightForWidth(width) for width in self._heights}
        if heights != self._heights or label.fontMetrics().height() != self._line_height:
            self._heights = heights
            self.updateGeometry()


class FittingLabel(QLabel):
    """A line of facts that leaves out the last ones where there is no room for them."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        with_role(self, "muted")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._facts: tuple[str, ...] = ()

    def show_facts(self, *facts: str) -> None:
        self._facts = facts
        shown, measure = list(facts), self.fontMetrics()
        while shown and measure.horizontalAdvance(" · ".join(shown)) + 2 > self.width():
            shown.pop()
        self.setText(" · ".join(shown))
        self.setToolTip(plain_tooltip(" · ".join(facts)) if len(shown) < len(facts) else "")

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.show_facts(*self._facts)
