"""GPT-2's way of writing bytes as printable characters, in merge tables and `tokenizer.json`."""

import io
import json
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

END_OF_TEXT = "<|endoftext|>"

# A printable byte is written as itself; the others take the characters from U+0100 on.
_PRINTABLE = [byte for byte in range(256) if chr(byte).isprintable() and byte != ord(" ")]
_OTHERS = [byte for byte in range(256) if byte not in _PRINTABLE]
_CHARACTER_OF_BYTE = {byte: chr(byte) for byte in _PRINTABLE} | {
    byte: chr(256 + position) for position, byte in enumerate(_OTHERS)
}
GPT2_ALPHABET = list(_CHARACTER_OF_BYTE.values())  # in the order of GPT-2's first 256 IDs
BYTE_ALPHABET = [_CHARACTER_OF_BYTE[byte] for byte in range(256)]  # a byte's value is its ID
_ALPHABET_SET = frozenset(GPT2_ALPHABET)


def spell(piece: bytes) -> str:
    """Write bytes in GPT-2's alphabet: `b" the"` is "Ġthe"."""
    return piece.decode("latin-1").translate(_CHARACTER_OF_BYTE)


def is_spelled(token: str) -> bool:
    return _ALPHABET_SET.issuperset(token)


def unspell_all(tokens: Sequence[str]) -> list[bytes]:
    """Undo `spell`, for a whole vocabulary at once."""
    return _unspell(_characters("".join(tokens)), map(len, tokens))


def pieces_of(alphabet: Sequence[str], merges: str) -> list[bytes]:
    """Return every ordinary token's bytes in ID order. `merges` has a line "left right" for each.

    This runs at every start, so it makes no string of each.
    """
    characters = _characters(lines_of(alphabet) + merges)
    characters = characters[characters != ord(" ")]
    is_end = characters == ord("\n")
    lengths = np.diff(np.flatnonzero(is_end), prepend=-1) - 1
    return _unspell(characters[~is_end], lengths.tolist())


def lines_of(merges: Iterable[str]) -> str:
    return "".join(merge + "\n" for merge in merges)


def _characters(text: str) -> NDArray[np.uint16]:
    return np.frombuffer(text.encode("utf-16-le"), "<u2")


def _unspell(characters: NDArray[np.uint16], lengths: Iterable[int]) -> list[bytes]:
    byte_of_character = np.array([*range(256), *_OTHERS], np.uint8)
    data = io.BytesIO(byte_of_character[characters].tobytes())
    return list(map(data.read, lengths))


def tokenizer_json(alphabet: Sequence[str], merges: str) -> str:
    """Return a `tokenizer.json` with GPT-2's pre-tokenizer, and end-of-text as its last ID.

    A large text waits for this, so the two long lists are written with no object for each token.
    """
    tokens = _escaped_lines(lines_of(alphabet) + merges.replace(" ", "") + END_OF_TEXT)
    last_id = tokens.count("\n")
    with_gaps = tokens.replace("%", "%%").replace("\n", '": %d, "')
    vocabulary = f'"{with_gaps % tuple(range(last_id))}": {last_id}'
    listed = merges and '"' + _escaped_lines(merges[:-1]).replace("\n", '", "') + '"'
    byte_level = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": True,
        "use_regex": True,
    }
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    document = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [{"id": last_id, "content": END_OF_TEXT, "special": True, **flags}],
        "normalizer": None,
        "pre_tokenizer": byte_level,
        "post_processor": None,
        "decoder": byte_level,
    }
    model = f'{{"type": "BPE", "vocab": {{{vocabulary}}}, "merges": [{listed}]}}'
    return f'{json.dumps(document)[:-1]}, "model": {model}}}'


def _escaped_lines(lines: str) -> str:
    """The alphabet has no control characters, so JSON has only these two to escape."""
    return lines.replace("\\", "\\\\").replace('"', '\\"')
