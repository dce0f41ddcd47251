"""tiktoken's other encodings. Their definitions are tiktoken's; fetching their tables is ours."""

import hashlib
import importlib.util
import os
import tempfile
from binascii import a2b_base64
from contextlib import suppress
from pathlib import Path
from typing import Any

from llmexplorer.core.base.folders import cache_folder
from llmexplorer.core.base.work import Work
from llmexplorer.core.tokenizers import downloads
from llmexplorer.core.tokenizers.ranked import RankedTokenizer

NAMES = ("p50k_base", "p50k_edit", "cl100k_base", "o200k_base", "o200k_harmony")
_EXACT_IN_FASTOKENS = ("cl100k_base", "o200k_base")


def load_encoding(name: str) -> Work[RankedTokenizer]:
    definition = _definition(name)
    url, sha256 = definition["mergeable_ranks"]
    kept = cache_folder() / "tokenizers" / url.rsplit("/", 1)[-1]
    path, table = _find(url, sha256, kept)
    if not table:
        way_out = f"Fetch {url} some other way, and save it as {kept}."
        table = yield from downloads.download(name, lambda: _fetch(url, sha256), way_out)
        with suppress(OSError):  # a cut-off copy fails its hash next time
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(table)

    by_rank = {int(rank): a2b_base64(token) for token, rank in map(bytes.split, table.splitlines())}
    specials = definition["special_tokens"]

    def load_fast_engine(engine: Any) -> Any:
        return engine.from_tiktoken(str(path), encoding=name, special_tokens=specials)

    return RankedTokenizer(
        name,
        [by_rank.get(rank, b"") for rank in range(max(by_rank) + 1)],
        specials,
        definition["pat_str"],
        load_fast_engine if name in _EXACT_IN_FASTOKENS else None,
    )


def _definition(name: str) -> dict[str, Any]:
    """tiktoken's pattern and special tokens, with the table's address and hash for the table.

    Its own loader has no time-out, so we run a private copy of its definitions without it.
    """
    spec = importlib.util.find_spec("tiktoken_ext.openai_public")
    assert spec is not None and spec.loader is not None
    module: Any = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.load_tiktoken_bpe = lambda url, expected_hash: (url, expected_hash)
    return dict(module.ENCODING_CONSTRUCTORS[name]())


def _find(url: str, sha256: str, kept: Path) -> tuple[Path, bytes]:
    """In tiktoken's cache or in ours. The bytes are empty if it is in neither."""
    theirs = (
        os.environ.get("TIKTOKEN_CACHE_DIR")
        or os.environ.get("DATA_GYM_CACHE_DIR")
        or Path(tempfile.gettempdir(), "data-gym-cache")
    )
    for path in (Path(theirs, hashlib.sha1(url.encode()).hexdigest()), kept):
        with suppress(OSError):
            if hashlib.sha256(table := path.read_bytes()).hexdigest() == sha256:
                return path, table
    return kept, b""


class WrongChecksum(Exception):
    pass


def _fetch(url: str, sha256: str) -> bytes:
    import requests

    response = requests.get(url, timeout=(10, 30))
    response.raise_for_status()
    if hashlib.sha256(response.content).hexdigest() != sha256:
        raise WrongChecksum
    return response.content
