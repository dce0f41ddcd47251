"""The app's longest stall during a trial, and while a model scores its windows."""

import json
import sys

from benchmarks.harness import SHARED, Bench, require

_TEXT_BYTES = 20_000


def model_stalls(bench: Bench):
    text = SHARED / "data" / "the-verdict.txt"
    if not text.exists():
        text = bench.scratch / "short.txt"
        with open(bench.small, encoding="utf-8") as file:
            text.write_text(file.read(_TEXT_BYTES), encoding="utf-8")
    found = bench.run(__name__, text).json
    require(found.pop("is_sound"), "a loaded trial, and an app without torch")
    for work, stall in found.items():
        bench.report(f"longest stall, {work}", f"{stall * 1000:.0f} ms", "100 ms", stall <= 0.1)


def probe(path):
    from benchmarks.probes import Session

    session = Session()
    state, stall = session.state, session.longest_stall
    session.open(path)
    state.change_spec(max_length=32, stride=4, batch_size=16, validation=0.1)

    # The pages are imported in pauses, as while a user reads.
    while "llmexplorer.gui.pages.model.trial.panel" not in sys.modules:
        stall(lambda: None)

    def show(title):
        return stall(lambda: session.window.bench.show_tab(title))

    found = {"opening the Model page's tabs": max(map(show, ["Embeddings", "Loss", "Trial"]))}
    found["during a trial"] = stall(session.find("trial_train").click)
    found["while scoring"] = max(show("Loss"), stall(session.find("score_all").click))
    found["is_sound"] = state.model.is_usable and "torch" not in sys.modules
    session.window.close()
    print(json.dumps(found))


if __name__ == "__main__":
    probe(sys.argv[1])
