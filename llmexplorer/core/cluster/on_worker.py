"""The side of a run that the workers see."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from distributed import get_worker

from llmexplorer.core.base.disk.leases import Lease
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, finish
from llmexplorer.core.cluster.fitness import UnfitWorker, require_fit
from llmexplorer.core.cluster.parcel import unpack


class Answer(NamedTuple):
    """Errors that are meant for users come back as values, which Dask does not log as crashes."""

    value: Any = None
    error: Exception | None = None
    is_workers_fault: bool = False


def run_task(callers_versions: Mapping[str, str], parcel: Path, item: object) -> Answer:
    """Calls the parcel's function for one item. It stops once the caller takes the parcel away."""

    def stop_if_unwanted(_: Progress) -> None:
        if not parcel.exists():
            raise ExplorerError("The run was stopped.")

    try:
        require_fit(callers_versions, [str(parcel)])  # this worker may have joined only now
        lease = Lease(parcel.parent)  # by which the caller tells that tasks are still at work
        try:
            function, shared = unpack(parcel)
            return Answer(finish(function(*shared, item), stop_if_unwanted))
        finally:
            lease.release()
    except UnfitWorker as unfit:
        return Answer(error=unfit.for_users(get_worker().address), is_workers_fault=True)
    except (ExplorerError, OSError) as error:
        return Answer(error=error.with_traceback(None))
