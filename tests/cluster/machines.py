"""A real Dask scheduler and workers, each a process of its own on 127.0.0.1."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack

from distributed import Client

_LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def eventually(question, seconds=90):
    deadline = time.monotonic() + seconds
    while not (answer := question()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return answer


class Machines(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, self.workers = folder, {}

    def start(self, *workers):
        announced = self._folder / "scheduler.json"
        self.scheduler = self._run("scheduler", "--port", "0", "--scheduler-file", announced)
        eventually(lambda: announced.exists() and announced.read_text().endswith("}"))
        self.address = json.loads(announced.read_text())["address"]
        self.client = Client(self.address, set_as_default=False, timeout=5)
        self.callback(self.client.close)
        self.add(*workers)
        return self

    def add(self, *names, threads=1, **environment):
        for name in names:
            options = "--name", name, "--no-nanny", "--nthreads", threads, "--memory-limit", "0"
            self.workers[name] = self._run("worker", self.address, *options, **environment)
        eventually(lambda: all(map(self.address_of, names)))

    def address_of(self, name):
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        return next((address for address, each in workers.items() if each["name"] == name), None)

    def end(self, name):
        self.workers.pop(name).kill()
        eventually(lambda: not self.address_of(name))

    def _run(self, *arguments, **environment):
        with (self._folder / "log").open("ab") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "dask", *map(str, arguments), *_LOCAL],
                env=os.environ | {"TMPDIR": str(self._folder)} | environment,
                stdout=log,
                stderr=log,
            )
        self.callback(process.wait)
        self.callback(process.kill)
        return process
