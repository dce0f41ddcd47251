"""Packing, timed inside a process. Each probe prints one JSON object."""

import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from llmexplorer import get_tokenizer, open_corpus
from llmexplorer.core.base.work import finish
from llmexplorer.core.corpus.corpus import Corpus, Facts
from llmexplorer.core.corpus.tables import Tables
from llmexplorer.core.plan.costs import costs_of
from llmexplorer.core.plan.plan import plan_with
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec

LENGTH = 1024
_STEPS = 100
# A held key repeats at 30 ms. A longer pause lets planning start, so that it runs beside a step.
_PAUSES_MS = (30, 30, 30, 30, 200, 30, 30, 30, 30, 500)


def _pack(corpus, **settings):
    return finish(plan_with(corpus, Recipe(), SamplingSpec(LENGTH, method="pack", **settings)))


def _timed(work, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return statistics.median(times), result


def against_trl(folder, repeats):
    """TRL gets each document's inputs, in one batch: its default of 1,000 makes more rows."""
    import datasets
    import pyarrow
    from trl import pack_dataset

    datasets.disable_progress_bars()
    corpus = open_corpus(folder)
    seconds, plan = _timed(lambda: _pack(corpus), int(repeats))
    edges = plan.training.edges
    inputs = np.delete(plan.stream.read(range(len(plan.stream))), edges[1:] - 1).astype(np.int32)
    lists = pyarrow.ListArray.from_arrays(edges - np.arange(len(edges)), inputs)
    dataset = datasets.Dataset(pyarrow.table({"input_ids": lists}))
    whole = {"batch_size": None}
    peer, packed = _timed(lambda: pack_dataset(dataset, LENGTH, "bfd_split", whole), int(repeats))
    return {
        "seconds": seconds,
        "rows": plan.training.count,
        "inputs": finish(costs_of(corpus, plan)).targets,
        "peer": peer,
        "peer_rows": len(packed),
        "peer_inputs": sum(map(sum, packed.to_dict()["seq_lengths"])),
    }


def synthetic(count):
    """Plans in a thread, as the app does, and sees how long this one has to wait."""
    ends = np.cumsum(np.random.default_rng(0).lognormal(5, 1.2, int(count)).astype(np.int64) + 2)
    tables = Tables(np.broadcast_to(np.uint16(0), ends[-1]), ends[:0], ends, ends[:0], ends[:0])
    corpus, stall = Corpus(get_tokenizer("gpt2"), tables, Facts()), 0
    with ThreadPoolExecutor(1) as pool:
        planning = pool.submit(_timed, lambda: _pack(corpus), 1)
        while not planning.done():
            start = time.monotonic()
            time.sleep(0.002)
            stall = max(stall, time.monotonic() - start - 0.002)
    return {"seconds": planning.result()[0], "stall": stall}


def window(path, bos=""):
    """Turns a spin box while the lines of a file are being packed, each as a document."""
    from PySide6.QtCore import QEventLoop, QTimer

    from benchmarks.probes import Session
    from llmexplorer.core.opening import OpenRequest

    session = Session()
    state, wanted = session.state, OpenRequest((Path(path),), {"document_per": "line"})
    session.longest_stall(lambda: session.window.opener.open(wanted))
    session.window.bench.show_tab("Windows")
    session.longest_stall(lambda: None)
    packing = {"method": "pack", "max_length": LENGTH, "bos": bool(bos), "loss": "all"}
    stall = session.longest_stall(lambda: state.change_spec(**packing))
    steps = {"max_length": [], "batch_size": []}

    def turn(name):
        box, pause = session.find(name), QEventLoop()
        for count in range(_STEPS):
            start = time.monotonic()
            box.stepBy(1 if count < _STEPS // 2 else -1)
            session.application.processEvents()
            session.application.processEvents()  # a new layout repaints one round later
            steps[name].append(time.monotonic() - start)
            QTimer.singleShot(_PAUSES_MS[count % len(_PAUSES_MS)], pause.quit)
            pause.exec()

    for name in steps:  # the first makes new plans, and the second new batches of one plan
        stall = max(stall, _longest_gap(partial(turn, name)), session.longest_stall(lambda: None))
    documents = state.corpus.document_count
    session.window.close()
    spins = {name: sorted(times)[_STEPS * 95 // 100] for name, times in steps.items()}
    return {"documents": documents, "spin": spins, "stall": stall}


def _longest_gap(action):
    """The longest time between two rounds of the event loop, which `action` keeps running."""
    from PySide6.QtCore import Qt, QTimer

    ticks, timer = [time.monotonic()], QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(time.monotonic()))
    timer.start()
    action()
    timer.stop()
    return max(later - earlier for earlier, later in pairwise(ticks))


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
