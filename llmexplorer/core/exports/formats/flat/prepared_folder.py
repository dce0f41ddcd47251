"""Tell a trainer's folder from a folder of texts in which token files also lie."""

import re
from pathlib import Path

from llmexplorer.core.base.errors import explained

_ABOUT_THE_DATA = re.compile(
    r"\..*|(readme|licen[cs]e).*|merges\.txt|prepare\.py|logs?|cache|.*\.(log|pkl|sh|ya?ml|model)"
    r"|(.*config|.*stats|.*info|tokenizer.*|special_tokens.*|vocab|meta.*|manifest)\.json",
    re.IGNORECASE,
)


def stand_alone(token_files: list[Path], other_endings: tuple[str, ...]) -> bool:
    """Tells whether all else in their folder belongs to these files, or only describes them."""
    if not token_files:
        return False
    folder = token_files[0].parent
    # Megatron keeps what it has computed in a folder that is named after the dataset.
    own = {name for path in token_files for name in (path.name, path.stem)}
    with explained("read", folder):
        return all(
            path.name in own
            or path.name.lower().endswith(other_endings)
            or _ABOUT_THE_DATA.fullmatch(path.name)
            for path in folder.iterdir()
        )
