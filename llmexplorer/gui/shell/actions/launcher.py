"""An entry in a Linux desktop's menu of applications, by the Desktop Entry specification."""

import re
import sys
from pathlib import Path

import platformdirs

from llmexplorer.core.base.disk.safe_writing import write_whole
from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.resources import resource
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State

_ENTRY = """\
[Desktop Entry]
Type=Application
Name=llmexplorer
GenericName=Token explorer
Comment=See the tokens, sliding windows and batches of training text
Exec={python} -P -m llmexplorer %F
Icon={icon}
Terminal=false
Categories=Education;ComputerScience;
Keywords=tokenizer;BPE;LLM;
StartupWMClass=llmexplorer
"""
_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", "\r": r"\r", "\t": r"\t"})


def add_to_applications(state: State) -> None:
    try:
        entry = _write_entry(platformdirs.user_data_path())
    except ExplorerError as error:
        state.report(error)
    else:
        text = f"llmexplorer is now among your applications. To remove it, delete {entry}"
        state.requests.notice.emit(Notice(text, "note"))


def _write_entry(data_folder: Path) -> Path:
    entry = data_folder / "applications" / "llmexplorer.desktop"
    icon = data_folder / "icons" / "hicolor" / "scalable" / "apps" / "llmexplorer.svg"
    # The icon goes by its path, which a desktop finds without rebuilding its cache of icons.
    text = _ENTRY.format(python=_argument(sys.executable), icon=str(icon).translate(_ESCAPES))
    for path, data in [
        (icon, resource("icons/llmexplorer.svg").read_bytes()),
        (entry, text.encode("utf-8", "surrogateescape")),
    ]:
        with explained("create", path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, data)
    return entry


def _argument(word: str) -> str:
    """Returns a word of Exec: quoted as an argument, and then escaped as any value is."""
    quoted = '"' + re.sub(r'(["`$\\])', r"\\\1", word) + '"'
    return quoted.replace("%", "%%").translate(_ESCAPES)
