"""Run the program's entry point, then print what the app shows at rest, as JSON, and quit.

Arguments: how many milliseconds the start may wait for its file, then the program's own.
"""

import json
import os
import sys

from PySide6.QtCore import QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMainWindow

from llmexplorer.cli.main import main
from llmexplorer.gui import app
from llmexplorer.gui.pages.contents import PAGE_OF_TAB
from llmexplorer.gui.shell import workbench
from llmexplorer.gui.state.running.jobs import Job
from tests.gui.cut_off import cut_off

_QUIET_TICKS = 4


def cut_off_in_every_tab(window):
    """A panel of a later page may scroll down here, but the page as a whole may not."""
    found = []
    for zoom in (1.0, 2.0):
        window.state.change_display(zoom=zoom)
        for title in PAGE_OF_TAB:
            window.bench.show_tab(title)
            for _ in range(8):  # a change of size climbs one layout in each round of events
                QTest.qWait(5)
                while any(job.running for job in window.findChildren(Job)):
                    QTest.qWait(10)
            lines = cut_off(window, may_scroll_down=PAGE_OF_TAB[title] != "Sampling")
            if window.bench.size() != window.bench.parentWidget().size():
                lines.append("the page scrolls")
            found += [f"{title} at {zoom}: {line}" for line in lines]
    return found


def tab_order(window):
    stops = []
    while window.focusWidget() not in stops:
        stops.append(window.focusWidget())
        window.focusNextChild()
    return [each.objectName() for each in stops]


def run_and_report():
    application = QApplication.instance()
    (window,) = (each for each in application.topLevelWidgets() if isinstance(each, QMainWindow))
    quiet_ticks = 0

    def tick():
        nonlocal quiet_ticks
        is_busy = any(job.running for job in window.findChildren(Job))
        quiet_ticks = quiet_ticks + 1 if window.windowHandle().isExposed() and not is_busy else 0
        if quiet_ticks == _QUIET_TICKS:
            shown = {"title": window.windowTitle(), "max_length": window.state.spec.max_length}
            timer.stop()
            shown["modules"] = list(sys.modules)
            shown["menus"] = [len(each.menu().actions()) for each in window.menuBar().actions()]
            shown["has_icon"] = not window.windowIcon().isNull()
            shown["style"] = application.style().name()
            shown["cut_off"] = cut_off(window)
            shown["tab_order"] = tab_order(window)
            if os.environ.get("VISIT_EVERY_TAB"):
                shown["cut_off"] += cut_off_in_every_tab(window)
            print(json.dumps(shown))
            application.exit(0)

    timer = QTimer(interval=30)
    timer.timeout.connect(tick)
    timer.start()
    return run_event_loop()


if __name__ == "__main__":
    run_event_loop, QApplication.exec = QApplication.exec, staticmethod(run_and_report)
    assert app._MOMENT_MS
    assert workbench._FIRST_PAUSE_MS
    workbench._FIRST_PAUSE_MS = 600_000  # the modules that are reported are the first screen's
    app._MOMENT_MS = int(sys.argv.pop(1))
    sys.exit(main())
