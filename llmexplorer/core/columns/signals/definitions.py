"""The closed list of signals. `tests/core/columns/plain_signals.py` has each as a plain loop."""

import re

SHORT_LINE = 30  # characters
STOP_WORDS = ("the", "be", "to", "of", "and", "that", "have", "with")
BULLETS = tuple("-*•‣⁃◦▪●·")
ELLIPSES = ("...", "…")
TOP_SIZES, DUPLICATE_SIZES = range(2, 5), range(5, 11)
NGRAM_WORDS = 100_000  # n-grams are sought in a document's first words: all that Gopher allows
TAIL = 4  # the characters that decide how a line ends
_SENTENCE_ENDS = tuple(".!?…。｡．！？؟۔।॥։።။។")
_CLOSERS = "\"')]”’“»«」』）"
SENTENCE_END = f"[{''.join(_SENTENCE_ENDS)}][{re.escape(_CLOSERS)}]{{0,{TAIL - 1}}}$"

MEANINGS = {
    "words": "Its number of words, cut at white space",
    "mean_word_length": "Its words' characters over their number",
    "letter_words": "The share of its words that hold a letter",
    "duplicate_lines": "The share of its lines that repeat an earlier one",
    "short_lines": f"The share of its lines of up to {SHORT_LINE} characters",
    "punctuated_lines": "The share of its lines that end a sentence",
    "language": "Its language, as an ISO 639-1 code such as en",
    "emails": "Its number of e-mail addresses",
    "stop_words": f"How many of these it has: {', '.join(STOP_WORDS)}",
    "hashes_per_word": "Its # signs over its words",
    "ellipses_per_word": "Its ellipses over its words",
    "line_ends_per_word": "Its line ends over its words",
    "bullet_lines": "The share of its lines that start with a bullet",
    "ellipsis_lines": "The share of its lines that end in an ellipsis",
    "duplicate_paragraphs": "The share of its paragraphs that repeat an earlier one",
    "duplicate_line_characters": "The share of its characters in lines that repeat",
    "duplicate_paragraph_characters": "The share of its characters in paragraphs that repeat",
    **{
        f"top_{size}gram": f"The share of its characters in its most repeated run of {size} words"
        for size in TOP_SIZES
    },
    **{
        f"duplicate_{size}grams": f"The share of its characters in repeats of {size} words in a row"
        for size in DUPLICATE_SIZES
    },
}


def ends_a_sentence(line: str) -> bool:
    """Looks past up to three closing quotes and brackets.

    >>> ends_a_sentence('He said "no."'), ends_a_sentence("Home (page)")
    (True, False)
    """
    return line[-TAIL:].rstrip(_CLOSERS).endswith(_SENTENCE_ENDS)
