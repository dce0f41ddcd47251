"""A message with details to copy: About, and the report of an unexpected error."""

import platform
import traceback
from importlib import metadata
from types import TracebackType

from PySide6.QtCore import Qt, qVersion
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from llmexplorer import __version__
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import STRETCH, button, column, label, named, row

_LIBRARIES = ("PySide6-Essentials", "numpy", "torch", "tiktoken", "fastokens", "tokenizers")


class DetailsDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, message: str, details: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        icon = label()
        icon.setPixmap(theme.icon("llmexplorer").pixmap(56))
        box = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "details", "Details")
        box.setPlainText(details)
        box.setFont(theme.text_font(12))
        heading = row(icon, column(label(title, "heading"), label(message, wrap=True)), spacing=14)
        heading.setStretch(1, 1)
        copy = button("Copy details", lambda: QGuiApplication.clipboard().setText(details))
        buttons = row(copy, STRETCH, button("Close", self.accept))
        self.setLayout(column(heading, box, buttons, margin=16, spacing=10))
        self.resize(560, 350)


def versions() -> str:
    lines = [
        f"llmexplorer {__version__}",
        f"Python {platform.python_version()}",
        f"Qt {qVersion()}",
    ]
    for name in _LIBRARIES:
        try:
            lines.append(f"{name} {metadata.version(name)}")
        except metadata.PackageNotFoundError:
            lines.append(f"{name} is not installed")
    return "\n".join([*lines, platform.platform()])


def show_about(parent: QWidget) -> None:
    message = (
        "The tokens, sliding windows and batches of language-model training text. "
        "MIT licence; GPT-2's merge table is OpenAI's."
    )
    DetailsDialog(parent, "About llmexplorer", message, versions()).show()


def show_unexpected(parent: QWidget, error: BaseException, trace: TracebackType | None) -> None:
    """Reports an error, unless a report is open: a fault in painting comes with every frame."""
    if parent.findChild(DetailsDialog, "unexpected"):
        return
    details = "".join(traceback.format_exception(type(error), error, trace))
    message = "This is a fault in llmexplorer. You can carry on; please report it with the details."
    dialog = DetailsDialog(parent, "Something went wrong", message, f"{details}\n{versions()}")
    dialog.setObjectName("unexpected")
    dialog.show()
