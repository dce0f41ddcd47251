"""What the tests run in the model's process."""

import os
import time

from llmexplorer.core.base.work import Progress


def hold(_, value):
    return value, "held"


def echo(held, value):
    print("noise from a library")
    return held, value


def count(_, until):
    for number in range(until):
        time.sleep(0.001)
        yield Progress("Counting", number, until, partial=number)
    return until


def run_out_of_memory(_):
    raise RuntimeError("DefaultCPUAllocator: can't allocate memory")


def die(_):
    os._exit(9)
