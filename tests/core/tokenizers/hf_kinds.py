"""Small tokenizers with the steps of well-known ones, trained here on hard text."""

import json
import random
from collections import Counter
from functools import cache
from itertools import pairwise

from llmexplorer.core.tokenizers.byte_level import BYTE_ALPHABET
from tests.support import AWKWARD, SAMPLE_TEXT

LONG_TOKEN = "an added token that has more words than a test sees"
PIECES = [
    *AWKWARD,
    LONG_TOKEN,
    *["<s>", "<mask>", "<eat>", "New York", "new york", "ΟΔΟΣ", "\x00", "▁", "\ufffd", "，", "。"],
    *["\r\n", "e\u0301", "ﬁ", "´", "\u3000", "한", "\u1112", "\u1161", "\u11ab", '"', "Word", "a"],
]
RUNS = [
    " ",
    "\n",
    " \n",
    "a",
    "ab",
    "1",
    "12,",
    "a,",
    "=",
    "\x00",
    "\u0301",
    "🙂",
    "🇩",
    "中",
    "a ",
    "▁",
]


def hard_text(seed, pieces=2500):
    """Awkward neighbours, and runs that are longer than the context of a test."""
    rng, parts = random.Random(seed), []
    for _ in range(pieces):
        start = rng.randrange(len(SAMPLE_TEXT))
        prose, run = SAMPLE_TEXT[start : start + 12], rng.choice(RUNS) * rng.randrange(120)
        parts += rng.choices([rng.choice(PIECES), prose, run], [20, 6, 1])
    return "".join(parts)


def step(kind, **settings):
    return {"type": kind, **settings}


def split(pattern, behavior="Isolated"):
    return step("Split", pattern={"Regex": pattern}, behavior=behavior, invert=False)


def replace(old, new, kind="String"):
    return step("Replace", pattern={kind: old}, content=new)


def metaspace(prepend, splits):
    return step("Metaspace", replacement="▁", prepend_scheme=prepend, split=splits)


def byte_level(use_regex=False, space=False):
    return step("ByteLevel", add_prefix_space=space, trim_offsets=True, use_regex=use_regex)


def gpt4(digits):
    return split(
        rf"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|{digits}"
        r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )


DEEPSEEK = [
    split(r"\p{N}{1,3}"),
    split("[一-龥぀-ゟ゠-ヿ]+"),
    split(
        r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"""
        r"| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    ),
]
FROM_THE_RIGHT = split(r"\d{1,3}(?=(?:\d{3})*\b)")
BERT = step(
    "BertNormalizer", clean_text=True, handle_chinese_chars=True, strip_accents=None, lowercase=True
)
STRIP = step("Strip", strip_left=True, strip_right=True)
NMT = [step("Nmt"), step("NFKC")]
MARK_SPACES = replace(" ", "▁")
# Each has its normalizers, its pre-tokenizers and its model.
KINDS = {
    "llama 3": ([], [gpt4(r"\p{N}{1,3}"), byte_level()], "bytes"),
    "qwen": ([step("NFC")], [gpt4(r"\p{N}"), byte_level()], "bytes"),
    "deepseek": ([], [*DEEPSEEK, byte_level()], "bytes"),
    "digits from the right": ([], [FROM_THE_RIGHT, byte_level(True)], "bytes"),
    "gpt-2 with a space first": ([], [byte_level(True, space=True)], "bytes"),
    "llama 2": ([step("Prepend", prepend="▁"), MARK_SPACES], [], "characters"),
    "mistral": ([], [metaspace("first", False)], "characters"),
    "gemma": ([MARK_SPACES], [], "characters"),
    "t5": (NMT, [step("WhitespaceSplit"), metaspace("always", True)], "unigram"),
    "xlm-r": (
        [*NMT, STRIP, replace(" {2,}", " ", "Regex")],
        [metaspace("always", True)],
        "unigram",
    ),
    "wordpiece": ([BERT], [step("BertPreTokenizer")], "wordpiece"),
}


def added(content, token_id, **flags):
    off = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    return off | flags | {"id": token_id, "content": content}


def definition(normalizers, pre_tokenizers, model):
    model = json.loads(_model(model))
    count = len(model["vocab"])
    return json.dumps(
        {
            "version": "1.0",
            "added_tokens": [
                added("<s>", count, special=True),
                added("<mask>", count + 1, special=True, lstrip=True),
                added("<eat>", count + 2, rstrip=True),
                added("New York", count + 3, normalized=True),
                added(LONG_TOKEN, count + 4),
            ],
            "normalizer": step("Sequence", normalizers=normalizers) if normalizers else None,
            "pre_tokenizer": (
                step("Sequence", pretokenizers=pre_tokenizers) if pre_tokenizers else None
            ),
            "model": model,
        }
    )


@cache
def _model(kind):
    """Merges are learned across words too, so that no pair is safe by luck."""
    text = hard_text(0, 1500)
    if kind == "bytes":
        alphabet, text = BYTE_ALPHABET, "".join(BYTE_ALPHABET[byte] for byte in text.encode())
    else:
        text = text.lower() if kind == "wordpiece" else text.replace(" ", "▁")
        alphabet = ["<unk>", *sorted(set(text) - set("🙂中"))]
    merges = _merges([each for each in text if each in alphabet])
    tokens = list(dict.fromkeys([*alphabet, *map("".join, merges)]))
    if kind == "unigram":
        rng = random.Random(0)
        scored = [[token, -rng.uniform(3, 9)] for token in tokens]
        return json.dumps(step("Unigram", unk_id=0, vocab=scored))
    if kind == "wordpiece":
        tokens += [f"##{token}" for token in tokens]
        settings = {"continuing_subword_prefix": "##", "max_input_chars_per_word": 50}
        model = step("WordPiece", unk_token="<unk>", **settings)
    elif kind == "characters":
        tokens += [f"<0x{byte:02X}>" for byte in range(256)]
        model = step("BPE", merges=merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    else:
        model = step("BPE", merges=merges, ignore_merges=True)
    return json.dumps(model | {"vocab": {token: index for index, token in enumerate(tokens)}})


def _merges(tokens):
    merges = []
    for _ in range(150):
        ((pair, _count),) = Counter(pairwise(tokens)).most_common(1)
        merges.append(pair)
        merged = []
        for token in tokens:
            if merged and (merged[-1], token) == pair:
                merged[-1] += token
            else:
                merged.append(token)
        tokens = merged
    return merges
