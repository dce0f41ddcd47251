"""The encodings of tiktoken that are not bundled: what defines each, and where its table is.

tiktoken gives no definition without fetching its table, and fetches with no time-out. So the facts
stand here, and a test holds them to tiktoken's. They make up the fingerprint that exports store:
neither a pattern's spelling nor the order of the special tokens may change.
"""

import hashlib
import os
import tempfile
from binascii import a2b_base64
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from llmexplorer.core.base.disk.folders import cache_folder
from llmexplorer.core.base.work import Work
from llmexplorer.core.tokenizers import downloads
from llmexplorer.core.tokenizers.byte_level import END_OF_TEXT
from llmexplorer.core.tokenizers.pre_tokens import CL100K_PATTERN, GPT2_PATTERN, O200K_PATTERN
from llmexplorer.core.tokenizers.ranked import RankedTokenizer


@dataclass(frozen=True)
class Table:
    """A file with a line for each ordinary token: its bytes in Base64, and its ID."""

    file_name: str
    sha256: str

    @property
    def url(self) -> str:
        return f"https://openaipublic.blob.core.windows.net/encodings/{self.file_name}"

    @property
    def in_our_cache(self) -> Path:
        return cache_folder() / "tokenizers" / self.file_name

    @property
    def in_tiktokens_cache(self) -> Path:
        folder = (
            os.environ.get("TIKTOKEN_CACHE_DIR")
            or os.environ.get("DATA_GYM_CACHE_DIR")
            or Path(tempfile.gettempdir(), "data-gym-cache")
        )
        return Path(folder, hashlib.sha1(self.url.encode()).hexdigest())

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


@dataclass(frozen=True)
class Encoding:
    table: Table
    pattern: str
    specials: dict[str, int]
    has_fast_engine: bool = False  # fastokens knows it by name


def _numbered(first_id: int, *names: str) -> dict[str, int]:
    """Return the special tokens `<|name|>`, with IDs that count up from `first_id`."""
    return {f"<|{name}|>": token_id for token_id, name in enumerate(names, first_id)}


def _reserved(first_id: int, last_id: int) -> dict[str, int]:
    return {f"<|reserved_{token_id}|>": token_id for token_id in range(first_id, last_id + 1)}


_P50K = Table(
    "p50k_base.tiktoken", "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069"
)
_CL100K = Table(
    "cl100k_base.tiktoken", "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"
)
_O200K = Table(
    "o200k_base.tiktoken", "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"
)
_FILL_IN = ("fim_prefix", "fim_middle", "fim_suffix")
_CL100K_SPECIALS = {END_OF_TEXT: 100257, **_numbered(100258, *_FILL_IN), "<|endofprompt|>": 100276}
_O200K_SPECIALS = {END_OF_TEXT: 199999, "<|endofprompt|>": 200018}
_HARMONY_SPECIALS = {
    **_O200K_SPECIALS,
    **_numbered(199998, "startoftext"),
    **_reserved(200000, 200001),
    **_numbered(200002, "return", "constrain"),
    **_reserved(200004, 200004),
    **_numbered(200005, "channel", "start", "end", "message"),
    **_reserved(200009, 200011),
    **_numbered(200012, "call"),
    **_reserved(200013, 201087),
}
ENCODINGS = {
    "p50k_base": Encoding(_P50K, GPT2_PATTERN, {END_OF_TEXT: 50256}),
    "p50k_edit": Encoding(_P50K, GPT2_PATTERN, {END_OF_TEXT: 50256, **_numbered(50281, *_FILL_IN)}),
    "cl100k_base": Encoding(_CL100K, CL100K_PATTERN, _CL100K_SPECIALS, has_fast_engine=True),
    "o200k_base": Encoding(_O200K, O200K_PATTERN, _O200K_SPECIALS, has_fast_engine=True),
    "o200k_harmony": Encoding(_O200K, O200K_PATTERN, _HARMONY_SPECIALS),
}


def load_encoding(name: str) -> Work[RankedTokenizer]:
    """Load one of `ENCODINGS`. Its table is downloaded if neither cache has a sound copy."""
    encoding = ENCODINGS[name]
    table = encoding.table
    for path in (table.in_tiktokens_cache, table.in_our_cache):
        content = _read_if_there(path)
        if table.matches(content):
            break
    else:
        path = table.in_our_cache
        content = yield from _download(name, table)

    def load_fast_engine(engine: Any) -> Any:
        return engine.from_tiktoken(str(path), encoding=name, special_tokens=encoding.specials)

    return RankedTokenizer(
        name,
        _pieces_by_id(content),
        encoding.specials,
        encoding.pattern,
        load_fast_engine if encoding.has_fast_engine else None,
    )


def _read_if_there(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            return path.read_bytes()
    return b""


def _pieces_by_id(content: bytes) -> list[bytes]:
    """Return the tokens of a table, with b"" for each ID that it skips."""
    rows = map(bytes.split, content.splitlines())
    pieces = {int(token_id): a2b_base64(token) for token, token_id in rows}
    return [pieces.get(token_id, b"") for token_id in range(max(pieces) + 1)]


def _download(name: str, table: Table) -> Work[bytes]:
    """Fetch a table, and keep it in our cache if that can be written."""

    def fetch() -> bytes:
        import requests

        response = requests.get(table.url, timeout=(10, 30))
        response.raise_for_status()
        if not table.matches(response.content):
            raise downloads.DownloadError("the file that came has the wrong checksum")
        return response.content

    kept = table.in_our_cache
    way_out = f"Fetch {table.url} some other way, and save it as {kept}."
    content = yield from downloads.download(name, fetch, way_out)
    with suppress(OSError):  # a cut-off copy fails its checksum next time
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(content)
    return content
