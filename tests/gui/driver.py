"""Use the window as a person does: by clicks and keys, and by reading what is drawn."""

from xml.etree import ElementTree

from PySide6.QtCore import QBuffer, QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QAction, QHelpEvent, QPainter, QTextDocumentFragment, QWheelEvent
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QToolTip, QWidget

from llmexplorer.gui.main_window import MainWindow
from llmexplorer.gui.pages.contents import PAGE_OF_TAB
from llmexplorer.gui.state.running.jobs import Job
from tests.gui.geometry import token_rect

LEFT = Qt.MouseButton.LeftButton
NONE, CTRL, SHIFT = (
    getattr(Qt.KeyboardModifier, f"{n}Modifier") for n in ("No", "Control", "Shift")
)


class Driver:
    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.window = MainWindow()
        self.state, self.view = self.window.state, self["token_view"]
        self.window.resize(1440, 860)
        self.window.show()
        self.focus()

    def __getitem__(self, name):
        found = self.window.findChildren(QWidget, name)
        assert found, name
        return next((widget for widget in found if widget.isVisible()), found[-1])

    def focus(self):
        self.window.activateWindow()
        self.wait(self.window.isActiveWindow)

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)

    def settle(self):
        """The events that the last job leaves behind may start another, so they go first."""

        def is_at_rest():
            QApplication.processEvents()
            for _ in range(8):  # a change of size climbs one layout in each round
                QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            return not any(job.running for job in self.window.findChildren(Job))

        self.wait(is_at_rest)
        self.wait(is_at_rest)

    def open(self, *paths):
        self.window.open_paths(paths)
        self.settle()

    def close(self):
        self["editor"].document().setModified(False)
        assert self.window.close()

    def shortcut(self, key, modifiers=CTRL):
        self.focus()
        QTest.keyClick(self.window.focusWidget() or self.window, key, modifiers)

    def type_into(self, name, text, enter=False):
        field = self[name]
        field.setFocus()
        field.selectAll()
        QTest.keyClick(field, Qt.Key.Key_Backspace)
        if str(text).isascii() and str(text).isprintable():
            QTest.keyClicks(field, str(text))
        else:
            QApplication.clipboard().setText(str(text))
            field.paste()
        if enter:
            QTest.keyClick(field, Qt.Key.Key_Return)

    def set(self, **numbers):
        for name, number in numbers.items():
            self.type_into(name, number)

    def type_text(self, text):
        if not self["editor"].isVisible():
            self.click("Type text")
        self.type_into("editor", text)
        QApplication.processEvents()

    def click(self, text_or_name):
        QApplication.processEvents()
        named = [
            button
            for button in self.window.findChildren(QAbstractButton)
            if text_or_name in (button.text().replace("&", ""), button.objectName())
        ]
        fold = self["more_sampling"]
        is_folded_away = not any(button.isVisible() for button in named)
        if is_folded_away and fold.isVisible() and "More" in fold.text():
            fold.click()
            QApplication.processEvents()
        buttons = [button for button in named if button.isVisible()]
        assert buttons, text_or_name
        QTest.mouseClick(buttons[-1], LEFT, NONE, QPoint(8, buttons[-1].height() // 2))

    def click_label(self, name):
        QTest.mouseClick(self[name], LEFT)
        self.settle()

    def menu(self, text):
        actions = self.window.findChildren(QAction)
        next(each for each in actions if each.text().replace("&", "") == text).trigger()

    def tab(self, title, tabs=None):
        if tabs is None and self.state.view.page != PAGE_OF_TAB[title]:
            self.click(f"page_{PAGE_OF_TAB[title].lower()}")
            QApplication.processEvents()
        bar = (self[tabs] if tabs else self.window.bench.page.tabs).tabBar()
        position = [bar.tabText(each) for each in range(bar.count())].index(title)
        QTest.mouseClick(bar, LEFT, NONE, bar.tabRect(position).center())
        assert bar.currentIndex() == position
        self.settle()

    def point_of(self, token_index):
        QApplication.processEvents()
        box = token_rect(self.view, token_index)
        assert not box.isEmpty()
        return box.center().toPoint()

    def click_token(self, token_index, modifiers=NONE):
        QTest.mouseClick(self.view.viewport(), LEFT, modifiers, self.point_of(token_index))

    def click_cell(self, name, row, column):
        table = self[name]
        table.scrollTo(index := table.model().index(row, column))
        QTest.mouseClick(table.viewport(), LEFT, NONE, table.visualRect(index).center())

    def wheel(self, notches):
        at, delta = QPointF(50, 50), QPoint(0, -120 * notches)
        phase = Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(at, at, QPoint(), delta, Qt.MouseButton.NoButton, NONE, phase, False)
        QApplication.sendEvent(self.view.viewport(), event)

    def hover(self, token_index):
        point = self.point_of(token_index)
        QApplication.sendEvent(
            self.view.viewport(), QHelpEvent(QHelpEvent.Type.ToolTip, point, point)
        )
        return QTextDocumentFragment.fromHtml(QToolTip.text()).toPlainText()

    def cells(self, name, role=Qt.ItemDataRole.DisplayRole, most=200):
        model = self[name].model()
        return [
            [model.index(row, column).data(role) for column in range(model.columnCount())]
            for row in range(min(most, model.rowCount()))
        ]

    def batch(self):
        return tuple(
            self.cells(f"batch_{n}", Qt.ItemDataRole.UserRole) for n in ("inputs", "targets")
        )

    def labels(self):
        QApplication.processEvents()
        return "\n".join(
            each.text() for each in self.window.findChildren(QLabel) if each.isVisible()
        )

    def painted(self, view=None):
        """Each string that a view draws, with its font size."""
        generator, buffer = QSvgGenerator(), QBuffer()
        generator.setOutputDevice(buffer)
        with QPainter(generator) as painter:
            (view or self.view).draw(painter)
        texts = ElementTree.fromstring(buffer.data().data()).iterfind(".//{*}text")
        return [(text.text, float(text.get("font-size"))) for text in texts]

    def painted_ids(self):
        small = self.view.flow.metrics.id_font.pixelSize()
        return [int(text) for text, size in self.painted() if size == small]

    def painted_text(self):
        large = self.view.flow.metrics.font.pixelSize()
        return [text for text, size in self.painted() if size == large]

    def export(self, path):
        self.shortcut(Qt.Key.Key_E)
        self.type_into("export_path", path)
        self.click("export_start")
        self.settle()

    def choose_tokenizer(self, box, name):
        self[box].requested.emit(str(name))
        self.settle()

    def visit_every_tab(self):
        for title in PAGE_OF_TAB:
            self.tab(title)

    def selected_text(self):
        return self.state.corpus.text(self.state.selection.start, self.state.selection.stop)

    def go_to(self, kind, value):
        self.shortcut(Qt.Key.Key_G)
        self["go_to_kind"].setCurrentText(kind)
        self.type_into("go_to_value", value, enter=True)
