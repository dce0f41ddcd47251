import threading

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from tests.gui.driver import Driver


@pytest.fixture
def launch(qtbot):
    """Opens windows, and fails the test if one leaves a thread or a widget behind."""
    threads, drivers = set(threading.enumerate()), []

    def open_window():
        drivers.append(Driver(qtbot))
        return drivers[-1]

    yield open_window
    for driver in drivers:
        driver.close()
        driver.window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert set(threading.enumerate()) <= threads
    left = [type(widget).__name__ for widget in QApplication.topLevelWidgets()]
    assert set(left) <= {"QLabel"}  # Qt's own tooltip


@pytest.fixture
def app(launch):
    return launch()
