"""Standard input, output and error, for a process that was started with some of them closed."""

import os
import sys


def open_closed_streams() -> None:
    """Points each closed stream at the null device. Call it before any file is opened.

    Otherwise the next file would get that stream's descriptor, and with it whatever a library
    prints. And with no standard error, `print` sends warnings to standard output.
    """
    descriptor = os.open(os.devnull, os.O_RDWR)  # always the lowest that is free
    while descriptor <= 2:
        os.set_inheritable(descriptor, True)
        descriptor = os.open(os.devnull, os.O_RDWR)
    os.close(descriptor)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # also on Windows, where there is no console
            setattr(sys, name, open(os.devnull, "w", errors="backslashreplace"))  # noqa: SIM115
