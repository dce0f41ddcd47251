"""A partial export says on reopening why it is partial."""

import pytest

from llmexplorer import export_corpus, open_corpus

RANGE = "It was exported as a range: "
TOO_MANY = "Over 65,536 tokens are in no row, because of "


@pytest.fixture
def corpus(write):
    return open_corpus(write("<|endoftext|>".join(["a" + " b" * 998] * 200)))  # 1,000 tokens each


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"method": "pack", "batches": slice(0, 3)}, f"{RANGE}batches 0 to 2."),
        ({"method": "document", "truncate": True, "batches": slice(2, 3)}, f"{RANGE}batch 2."),
        ({"shuffle": False, "batches": slice(1, 3)}, f"{RANGE}batches 1 to 2."),
        ({"stride": 2000, "batches": slice(0, 2)}, f"{RANGE}batches 0 to 1."),
        ({"stride": 2000}, f"{TOO_MANY}the stride's gaps."),
        ({"max_length": 1000, "stride": 1000, "batch_size": 120}, f"{TOO_MANY}drop_last."),
        (
            {"method": "pack", "max_length": 1000, "batch_size": 120},
            f"{TOO_MANY}drop_last, or it was exported as a range: batch 0.",
        ),
        ({"max_length": 120_000, "stride": 120_000, "batch_size": 1}, "after the last window."),
    ],
)
def test_the_warning_names_the_cause(corpus, tmp_path, settings, cause):
    export_corpus(corpus, tmp_path / "out.pt", format="batches", **settings)
    (warning,) = open_corpus(tmp_path / "out.pt").warnings
    assert warning.endswith(cause)


def test_a_shard_points_to_its_folder(corpus, tmp_path):
    export_corpus(corpus, tmp_path / "out", method="pack", shard_size="200KB")
    (warning,) = open_corpus(min((tmp_path / "out").glob("*.pt"))).warnings
    assert warning.endswith("It is a single shard: open its folder for the rest.")
