"""Start the application."""

from llmexplorer.core.corpus.corpus import Request
from llmexplorer.core.errors import ExplorerError
from llmexplorer.gui.preflight import FONTS_HINT, exit_instead_of_aborting, require_working_qt


def run(request: Request) -> int:
    require_working_qt()
    from PySide6.QtCore import qInstallMessageHandler
    from PySide6.QtGui import QFontDatabase
    from PySide6.QtWidgets import QApplication

    from llmexplorer.gui import theme
    from llmexplorer.gui.main_window import MainWindow

    qInstallMessageHandler(exit_instead_of_aborting)
    application = QApplication(["llmexplorer"])
    qInstallMessageHandler(None)
    if not QFontDatabase.families():
        raise ExplorerError(FONTS_HINT)
    theme.choose_application_font()
    application.setWindowIcon(theme.icon("llmexplorer"))
    window = MainWindow()
    if request.paths:
        window.opener.open(request)
    window.show()
    return application.exec()
