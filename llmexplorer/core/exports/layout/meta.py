"""The `meta` of an export: plain values that say how it was made."""

import hashlib
import json
from pathlib import Path
from typing import Any

from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.corpus.corpus import TYPED_NAME, Corpus
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.sampling.spec import STORED_SAMPLING, SamplingSpec
from llmexplorer.core.sampling.streams.stream import Stream
from llmexplorer.core.sources.options import STORED_READING
from llmexplorer.core.tokenizers.base import Tokenizer

FORMAT_VERSION = 4
CUT = "validation_cut"
HAS_MASKED_TURNS = "has_masked_turns"
_SEPARATOR_BYTES = "separator_bytes"
_REQUIRED = {"format": str, "tokenizer": str, "vocab_size": int, "export_id": str, "sources": list}
_REQUIRED_SAMPLING = (  # every version has these
    *("max_length", "stride", "batch_size", "shuffle", "seed", "drop_last"),
    *("validation", "split_at_document"),
)
Meta = dict[str, Any]


def describe(corpus: Corpus, plan: Plan, format_name: str, layout: object, added: Meta) -> Meta:
    """Returns what the files of one export share. `layout` is whatever else decides their bytes."""
    meta = {
        "format": format_name,
        "format_version": FORMAT_VERSION,
        **STORED_SAMPLING.write(plan.spec),
        "tokenizer": corpus.tokenizer.name,
        "vocab_size": corpus.tokenizer.n_vocab,
        "vocab_hash": corpus.tokenizer.fingerprint,
        "reading": STORED_READING.write(corpus.reading),
        "sources": [
            {**each, "name": corpus.reading.masked(each["name"])} for each in corpus.facts.sources
        ],
        **added,
    }
    meta["export_id"] = _hash([meta, layout, len(corpus), corpus.facts.tokens_crc])[:16]
    return meta | {_SEPARATOR_BYTES: _count_separator_bytes(corpus, plan.stream)}


def sealed(meta: Meta, checksum: str) -> Meta:
    """Adds the checksum of the data, and then one of `meta` itself.

    >>> meta = sealed({"stride": 4}, "abc")
    >>> is_as_sealed(meta), is_as_sealed(meta | {"stride": 5})
    (True, False)
    """
    meta = {**meta, "checksum": checksum}
    return {**meta, "meta_checksum": _hash(meta)}


def is_as_sealed(meta: Meta) -> bool:
    rest = {key: value for key, value in meta.items() if key != "meta_checksum"}
    return meta.get("meta_checksum") == _hash(rest)


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()


def checked(meta: object, path: Path) -> Meta:
    """Returns `meta` if it is ours, of a version that we know, and has sensible settings."""
    if not isinstance(meta, dict) or not isinstance(meta.get("format_version"), int):
        raise ExplorerError(f"{path} is not an llmexplorer export: it has no meta of ours.")
    if meta["format_version"] > FORMAT_VERSION:
        raise ExplorerError(
            f"{path} has format version {meta['format_version']}, from a newer llmexplorer. "
            f"This one reads up to version {FORMAT_VERSION}: upgrade it."
        )
    lacking = [key for key, kind in _REQUIRED.items() if not isinstance(meta.get(key), kind)]
    lacking += [key for key in _REQUIRED_SAMPLING if key not in meta]
    if lacking:
        raise ExplorerError(f"{path} is damaged: its meta lacks {lacking[0]!r}.")
    try:
        spec_of(meta)
    except (SettingError, TypeError) as error:
        raise ExplorerError(f"{path} is damaged: in its meta, {error}") from None
    return meta


def spec_of(meta: Meta) -> SamplingSpec:
    return STORED_SAMPLING.read(meta)


def has_masks(meta: Meta) -> bool:
    """Tells whether some of the stored tokens are left out of the loss."""
    return spec_of(meta).loss != "all" or bool(meta.get(HAS_MASKED_TURNS))


def has_validation(meta: Meta) -> bool:
    return bool(meta["validation"]) or CUT in meta


def mixed_up(one: Path, other: Path) -> str:
    return (
        f"{one} and {other} come from different exports, as after an interrupted one. Export anew."
    )


def _count_separator_bytes(corpus: Corpus, stream: Stream) -> int:
    """Counts the bytes of the end-of-text tokens that we put between texts, which are not text."""
    facts = corpus.facts
    added = max(0, facts.totals.bytes - facts.text_bytes)
    if not stream.is_whole:
        added = added * len(stream.document_ends) // max(1, len(corpus.tables.document_ends))
    return added


def separator_bytes(meta: Meta, tokenizer: Tokenizer, markers: int) -> int:
    """Returns how many bytes of these `markers` end-of-text tokens we put between texts.

    IDs cannot tell those from markers that the text spelt out, so the number is stored. Where it is
    not, a lone plain text has only its own markers, and anything else only ours.
    """
    if tokenizer.end_of_text is None:
        return 0
    most = markers * int(tokenizer.vocabulary.lengths[tokenizer.end_of_text])
    if isinstance(meta.get(_SEPARATOR_BYTES), int):
        return max(0, min(int(meta[_SEPARATOR_BYTES]), most))  # a shard has only some
    match meta["sources"]:
        case [{"name": str(name)}] if name.endswith((".txt", TYPED_NAME)):
            return 0
    return most
