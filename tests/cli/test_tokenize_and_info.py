import os

import pytest

from tests.support import EOT, SAMPLE, SAMPLE_TEXT, gpt2_ids, python

TEA = "Hello, do you like tea? <|endoftext|> In the sunlit terraces."


@pytest.mark.parametrize(
    ("text", "options", "ids"),
    [
        (
            TEA,
            [],
            [15496, 11, 466, 345, 588, 8887, 30, 220, EOT, 554, 262, 4252, 18250, 8812, 2114, 13],
        ),
        ("Akwirw ier", [], [33901, 86, 343, 86, 220, 959]),
        ("a<|endoftext|>b", [], [64, EOT, 65]),
        ("a<|endoftext|>b", ["--special-as-text"], [64, 27, 91, 437, 1659, 5239, 91, 29, 65]),
        ("<|im_start|>", [], [27, 91, 320, 62, 9688, 91, 29]),
        ("Hello,", [], [15496, 11]),
        ("“x”", [], [447, 250, 87, 447, 251]),
        ("a🙂b", [], [64, 8582, 25081, 65]),
        ("a\n\n\nb", [], [64, 628, 198, 65]),
        ("if a<b and <img src=x>", [], [361, 257, 27, 65, 290, 1279, 9600, 12351, 28, 87, 29]),
        ("--", [], [438]),
    ],
)
def test_known_ids(cli_json, write, text, options, ids):
    assert cli_json("tokenize", "--text", text, *options)["ids"] == ids
    assert cli_json("tokenize", write(text), *options)["ids"] == ids
    assert cli_json("inspect", *options, "--", text)["ids"] == ids


def test_pieces(cli_json):
    assert cli_json("inspect", "Akwirw ier")["pieces"] == ["Ak", "w", "ir", "w", " ", "ier"]
    assert cli_json("tokenize", "--text", "“x")["pieces"] == ["\\xe2\\x80", "\\x9c", "x"]
    assert cli_json("tokenize", "--text", "") == {"ids": [], "pieces": []}


@pytest.mark.parametrize(
    ("data", "options", "ids"),
    [
        (b"caf\xc3\xa9", [], [66, 1878, 2634]),
        (b"\xef\xbb\xbfcaf\xc3\xa9", [], [66, 1878, 2634]),
        (b"a\r\nb", [], [64, 198, 65]),
        (b"a\rb", [], [64, 198, 65]),
        (b"a\r\nb", ["--keep-newlines"], [64, 201, 198, 65]),
    ],
)
def test_marks_and_line_ends(cli_json, write, data, options, ids):
    assert cli_json("tokenize", write(data), *options)["ids"] == ids


def test_line_ends_across_blocks(cli_json, write):
    assert cli_json("tokenize", write("é\r\n" * 150_000 + "x\r\n" * 150_000))["ids"] == gpt2_ids(
        "é\n" * 150_000 + "x\n" * 150_000
    )


def test_several_files_keep_their_order_and_are_separated(cli_json, write):
    paths = [write("b", "2"), write("", "3"), write("a", "1")]
    assert cli_json("tokenize", *paths)["ids"] == [65, EOT, 64, EOT]
    result = cli_json("info", *paths)
    assert result["documents"] == 2
    assert "1 empty text" in result["warnings"][0]


def test_info_on_the_verdict(cli_json, verdict):
    result = cli_json("info", verdict)
    assert [result[key] for key in ("tokens", "documents", "windows", "batches")] == [
        5145,
        1,
        39,
        9,
    ]
    assert (result["encoding"], result["warnings"]) == ("utf-8", [])
    assert cli_json("info", verdict, "--keep-last")["batches"] == 10


def test_a_short_text_is_a_warning(cli_json, write):
    (warning,) = cli_json("info", write("a b c d"), "--max-length", 4, "--stride", 1)["warnings"]
    assert warning.endswith("needs 5. Try --max-length 3 --keep-last.")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (b"\xef\xbb\xbf", "empty"),
        (bytes(range(256)), "binary"),
    ],
)
def test_bad_files(cli, write, tmp_path, data, cause):
    outcome = cli("info", tmp_path / "text.txt" if data is None else write(data))
    assert (outcome.status, outcome.out) == (1, "")
    assert cause in outcome.err
    assert "text.txt" in outcome.err
    assert outcome.err.count("\n") == 1


def test_an_unreadable_file(cli, monkeypatch):
    def deny(path):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("llmexplorer.core.sources.stream.io.FileIO", deny)
    outcome = cli("info", SAMPLE)
    assert outcome.status == 1
    assert "sample.txt: permission denied" in outcome.err


@pytest.mark.parametrize(
    "arguments",
    [
        ["info", SAMPLE, "--stride", 0],
        ["info", SAMPLE, "--max-length", "many"],
        ["info"],
        ["tokenize"],
        ["tokenize", SAMPLE, "--text", "a"],
        ["export", SAMPLE, "-o", "x.pt", "--batches", "3"],
        ["tokenzie", SAMPLE],
    ],
)
def test_wrong_usage(cli, arguments):
    outcome = cli(*arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.err


def test_text_cannot_send_escape_codes(cli, write):
    text = "a\x1b[2Jb\x9b\u202e\x07"
    for arguments in (["tokenize", "--text", text], ["inspect", text], ["info", write("", text)]):
        outcome = cli(*arguments)
        assert "\\x1b" in outcome.out + outcome.err
        assert not set("\x1b\x9b\u202e\x07") & set(outcome.out + outcome.err)


def test_an_ascii_locale_changes_nothing():
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    lines = python("-m", "llmexplorer", "tokenize", SAMPLE, env=os.environ | ascii_only).stdout
    assert [int(line.split()[0]) for line in lines.splitlines()] == gpt2_ids(SAMPLE_TEXT)
