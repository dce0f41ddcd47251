"""What people run today. Each peer prints its own time and, after that, a checksum of its IDs."""

import json
import os
import re
import sys
import time
import zlib
from collections import Counter
from pathlib import Path


def _gpt2():
    import tiktoken.load

    tiktoken.load.read_file = lambda url: sys.exit(f"TIKTOKEN_CACHE_DIR lacks {url}")
    return tiktoken.get_encoding("gpt2")


def _tiktoken_ids(path):
    return _gpt2().encode(Path(path).read_text(encoding="utf-8"), allowed_special="all")


def _since_launch():
    return time.monotonic() - float(os.environ["BENCH_STARTED"])


def checksum(arrays):
    import numpy as np

    crc = 0
    for array in arrays:
        crc = zlib.crc32(np.ascontiguousarray(array, "<u2").data, crc)
    return crc


def tiktoken(path):
    ids = _tiktoken_ids(path)
    return {"seconds": _since_launch(), "checksum": checksum([ids])}


def book(path, out):
    """A tensor for each window, a DataLoader, and torch.save of its batches."""
    import torch

    ids = _tiktoken_ids(path)
    windows = [
        (torch.tensor(ids[at : at + 256]), torch.tensor(ids[at + 1 : at + 257]))
        for at in range(0, len(ids) - 256, 128)
    ]
    torch.manual_seed(123)
    batches = list(torch.utils.data.DataLoader(windows, 4, shuffle=True, drop_last=True))
    torch.save(batches, out)
    return {"seconds": _since_launch(), "checksum": checksum_of_batches(batches)}


def checksum_of_batches(batches):
    return checksum(tensor.numpy() for batch in batches for tensor in batch)


def gigatoken(path, tokenizer_file):
    """Tokenizing alone: the start of the process and the loading of the engine do not count."""
    import gigatoken

    tokenizer = gigatoken.Tokenizer(tokenizer_file)
    start = time.monotonic()
    ids = tokenizer.encode_files(gigatoken.TextFileSource([path]))
    return {"seconds": time.monotonic() - start, "checksum": checksum([ids[0].to_numpy()])}


def rustbpe(path, vocabulary_size):
    import rustbpe
    from tiktoken_ext.openai_public import r50k_pat_str

    # In pieces, so that it can use every core; a cut before a space changes no pre-token.
    pieces = re.findall(r"(?s).{100000}.*?\S(?= )|.+", Path(path).read_text(encoding="utf-8"))
    tokenizer, start = rustbpe.Tokenizer(), time.monotonic()
    tokenizer.train_from_iterator(iter(pieces), int(vocabulary_size), pattern=r50k_pat_str)
    seconds = time.monotonic() - start
    ranks = sorted(tokenizer.get_mergeable_ranks(), key=lambda pair: pair[1])[256:]
    tokens = [bytes(token).decode("utf-8", "backslashreplace") for token, _ in ranks]
    return {"seconds": seconds, "tokens": tokens}


def plain_words(path):
    """What `words --json` should print, from the whole text as one string."""
    import regex
    from tiktoken_ext.openai_public import r50k_pat_str

    text, encoding = Path(path).read_text(encoding="utf-8"), _gpt2()
    counts, books = Counter(), Counter()
    for part in text.split("<|endoftext|>"):
        counts.update(match[0] for match in regex.finditer(r50k_pat_str.replace("$", r"\Z"), part))
        for line in part.splitlines():
            books.update(filter(str.strip, re.split(r"([,.:;?_!\"()']|--|\s)", line)))
    rows = [
        {"word": word, "ids": ids, "count": count}
        for word, count in counts.items()
        if len(ids := encoding.encode_ordinary(word)) > 1
    ]
    rows.sort(key=lambda row: (-len(row["ids"]) * row["count"], row["word"].lstrip(" ").casefold()))
    return {"word_tokens": books.total(), "distinct_words": len(books), "split_words": rows}


def empty_window():
    from PySide6.QtWidgets import QApplication, QMainWindow

    class Empty(QMainWindow):
        def paintEvent(self, event):
            print(json.dumps({"seconds": _since_launch()}), flush=True)
            os._exit(0)

    application, window = QApplication([]), Empty()
    window.resize(1440, 860)
    window.show()
    application.exec()


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
