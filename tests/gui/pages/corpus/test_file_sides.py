"""The Files tab lists every file with its side, and moves it."""

import json

import pytest


@pytest.fixture
def dataset(app, write):
    for name in ("train", "val", "test"):
        write(json.dumps({"text": f"some words of {name}"}), f"d/{name}.jsonl")
    app.open(write("A card", "d/README.md").parent)
    app.tab("Files")


def sides(app):
    app.settle()
    return {row[1].removesuffix(".jsonl"): row[-1] for row in app.cells("files")}


def move(app, name, label):
    app.click_cell("files", list(sides(app)).index(name), 1)
    app.click(label)
    app.settle()
    return sides(app)


def test_a_click_moves_a_file(app, dataset):
    expected = {
        "train": "training",
        "val": "validation",
        "README.md": "left out: side file",
        "test": "left out: for testing",
    }
    assert sides(app) == expected
    expected["README.md"] = "left out: by a name pattern"  # once there is an include
    for name, label, side in [
        ("test", "Train on it", "training"),
        ("test", "Validate on it", "validation"),
        ("val", "Train on it", "training"),
        ("val", "Leave it out", "left out: by a name pattern"),
        ("README.md", "Train on it", "training"),
    ]:
        expected[name] = side
        assert move(app, name, label) == expected


def test_a_share_replaces_the_named_side(app, dataset):
    app.state.change_spec(validation=0.5)
    assert sides(app)["val"] == "left out: validation is set otherwise"
    assert sides(app)["train"] == "training and validation"
    assert move(app, "val", "Validate on it")["val"] == "validation"
    assert app.state.spec.validation == 0
