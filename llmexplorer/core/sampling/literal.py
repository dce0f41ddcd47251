"""Rows of token IDs as text, in the way that torch prints a tensor."""

from llmexplorer.core.base.arrays import Indices

_LINE_WIDTH = 80
_ROW_INDENT = " " * len("tensor([")


def tensor_literal(rows: Indices) -> str:
    """Returns what `print(torch.tensor(rows))` would, except that nothing is left out."""
    width = max(len(str(rows.min())), len(str(rows.max())))
    per_line = (_LINE_WIDTH - len(_ROW_INDENT)) // (width + len(", "))
    printed = []
    for row in rows.tolist():
        numbers = [str(token_id).rjust(width) for token_id in row]
        lines = [", ".join(numbers[at : at + per_line]) for at in range(0, len(row), per_line)]
        printed.append("[" + f",\n{_ROW_INDENT} ".join(lines) + "]")
    return "tensor([" + f",\n{_ROW_INDENT}".join(printed) + "])"
