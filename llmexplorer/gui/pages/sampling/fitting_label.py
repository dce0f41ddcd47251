"""A line of facts that leaves out the last ones where there is no room for them."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLabel, QSizePolicy

from llmexplorer.gui.widgets.controls import plain_tooltip, with_role


class FittingLabel(QLabel):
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
