"""Each signal as a plain loop, written from docs/cleaning.md."""

from collections import Counter

STOP_WORDS = ["the", "be", "to", "of", "and", "that", "have", "with"]


def share(part, whole):
    return part / whole if whole else 0


def repeats(items):
    return [item for place, item in enumerate(items) if item in items[:place]]


def characters(strings):
    return sum(len(each) for each in strings)


def ends_a_sentence(line):
    for _ in range(3):
        if line and line[-1] in "\"')]”’»":
            line = line[:-1]
    return line.endswith((".", "!", "?", "…", "。"))


def paragraphs_of(text):
    paragraphs = [[]]
    for line in text.split("\n"):
        if line.strip():
            paragraphs[-1].append(line.strip())
        else:
            paragraphs.append([])
    return [each for each in paragraphs if each]


def top_ngram(words, size):
    runs = Counter(tuple(words[at : at + size]) for at in range(len(words) - size + 1))
    times, length = max(((times, characters(run)) for run, times in runs.items()), default=(0, 0))
    return min(1, share(times * length, characters(words))) if times > 1 else 0


def duplicate_ngrams(words, size):
    seen, covered = set(), set()
    for at in range(len(words) - size + 1):
        run = tuple(words[at : at + size])
        if run in seen:
            covered.update(range(at, at + size))
        seen.add(run)
    return share(characters(words[at] for at in covered), characters(words))


def plain_signals(text, ngram_words=100_000):
    words, paragraphs = text.split(), paragraphs_of(text)
    lines = [line.strip() for line in text.split("\n") if line.strip()]

    def of_lines(holds):
        return share(sum(map(holds, lines)), len(lines))

    return {
        "words": len(words),
        "mean_word_length": share(characters(words), len(words)),
        "letter_words": share(sum(any(c.isalpha() for c in word) for word in words), len(words)),
        "stop_words": sum(any(word.lower() == stop for word in words) for stop in STOP_WORDS),
        "hashes_per_word": share(text.count("#"), len(words)),
        "ellipses_per_word": share(text.count("...") + text.count("…"), len(words)),
        "line_ends_per_word": share(text.count("\n"), len(words)),
        "short_lines": of_lines(lambda line: len(line) <= 30),
        "punctuated_lines": of_lines(ends_a_sentence),
        "bullet_lines": of_lines(lambda line: line[0] in "-*•"),
        "ellipsis_lines": of_lines(lambda line: line.endswith(("...", "…"))),
        "duplicate_lines": share(len(repeats(lines)), len(lines)),
        "duplicate_paragraphs": share(len(repeats(paragraphs)), len(paragraphs)),
        "duplicate_line_characters": share(characters(repeats(lines)), characters(lines)),
        "duplicate_paragraph_characters": share(
            sum(map(characters, repeats(paragraphs))), characters(lines)
        ),
        **{f"top_{n}gram": top_ngram(words[:ngram_words], n) for n in (2, 3, 4)},
        **{f"duplicate_{n}grams": duplicate_ngrams(words[:ngram_words], n) for n in range(5, 11)},
    }
