import errno

import pytest

from llmexplorer.core.base.work import one_step
from llmexplorer.gui.state.running.jobs import Job


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (OSError("the mount is gone"), "The disk: the mount is gone."),
        (
            OSError(errno.ENOSPC, "No space left on device", "x.pt"),
            "x.pt: the disk is full. Free some space or choose another disk.",
        ),
    ],
)
def test_a_disk_error_in_a_job_names_its_cause(app, error, message):
    def fail():
        raise error

    job, failures = Job(app.window), []
    job.failed.connect(failures.append)
    job.start(one_step("Failing", fail), lambda _: None)
    app.wait(lambda: failures)
    assert list(map(str, failures)) == [message]
