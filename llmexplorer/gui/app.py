"""Start the application."""

from llmexplorer.core.corpus.corpus import Request
from llmexplorer.core.errors import ExplorerError
from llmexplorer.gui.preflight import FONTS_HINT, exit_instead_of_aborting, require_working_qt

_MOMENT_MS = 250


def run(request: Request) -> int:
    require_working_qt()
    from PySide6.QtCore import QEventLoop, QTimer, qInstallMessageHandler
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
        # Most files open within a moment: then the sample need not flash up first.
        moment = QEventLoop()
        window.state.corpus_replaced.connect(moment.quit)
        window.opener.job.ended.connect(moment.quit)
        QTimer.singleShot(_MOMENT_MS, moment.quit)
        window.opener.open(request)
        moment.exec()
    window.show()
    return application.exec()
