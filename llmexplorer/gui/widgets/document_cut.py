"""The check box for cutting validation off between documents, wherever it is offered."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox

from llmexplorer.core.sampling.spec import SamplingSpec


def show_document_cut(
    box: QCheckBox, spec: SamplingSpec, split_by: str, is_forced: bool = False
) -> None:
    """Where other settings already decide the cut, the box shows it and cannot be changed."""
    is_decided = is_forced or spec.by_document or split_by == "hash"
    with QSignalBlocker(box):
        box.setChecked(spec.split_at_document or is_decided)
    box.setEnabled(bool(spec.validation) and split_by == "tokens" and not is_decided)
