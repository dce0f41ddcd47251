"""What one part of the app asks of another that it does not know."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal


class Notice(NamedTuple):
    text: str
    kind: str = "error"  # or "warning", or "note"
    action_label: str = ""
    action: Callable[[], object] | None = None
    details_label: str = ""
    details: Callable[[], object] | None = None  # leads to where there is more to see


class Requests(QObject):
    """Anyone may emit these. Each changes nothing by itself: the part that listens acts on it."""

    reveal = Signal(object)  # a range of tokens to bring into view
    scroll = Signal(object)  # the token to bring to the top; Signal(int) would hold only 32 bits
    search = Signal(object)  # a Query
    show_tab = Signal(str)  # its title; the tab's page comes with it
    # The Documents tab, showing only those of a Step, of a Fate, or for which a rule (text) holds.
    show_documents = Signal(object)
    show_values = Signal(str)  # the name of the column for the card of values
    show_reading = Signal()  # the dialog "How it was read"
    load_validation_files = Signal()  # the recipe names others than the corpus holds
    apply_edits = Signal()  # the state has other edits than the corpus was read with
    show_edit = Signal(object)  # an EditEffect, whose examples are to stand side by side
    choose_files = Signal(object)  # an OpenRequest for the same corpus with other files or sides
    switch_tokenizer = Signal(str)  # its name or path
    return_to_tokenizer = Signal(object)  # the Tokenizer itself, whose file may be gone
    notice = Signal(object)  # a Notice to show, or None to withdraw it
