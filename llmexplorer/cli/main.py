"""The entry point: run a command or open the app, and turn errors into an exit status."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module


def main(argv: list[str] | None = None) -> int:
    """Returns the exit status: 1 for bad input or a disk error, 2 for wrong usage."""
    if argv is None:
        try:
            _prepare_process()
        except KeyboardInterrupt:  # before there was a handler
            return 130
    # Imports wait until here, where Ctrl+C is handled.
    from llmexplorer.cli import arguments as flags
    from llmexplorer.cli import interrupts
    from llmexplorer.cli.terminal import say
    from llmexplorer.core.base.errors import ExplorerError, SettingError

    arguments = flags.parse(sys.argv[1:] if argv is None else argv)
    try:
        if arguments.command is None:
            from llmexplorer.gui.app import run

            request = flags.request_for_window(arguments)
            return run(request, arguments.model, arguments.heads, arguments.device)
        module = import_module(f"llmexplorer.cli.commands.{flags.COMMANDS[arguments.command][0]}")
        if argv is None:
            gc.freeze()  # so that no later collection looks at what was imported
            gc.enable()
        with interrupts.raising():
            status: int | None = getattr(module, arguments.command)(arguments)
            sys.stdout.flush()
        return status or 0
    except BrokenPipeError:  # the reader, `head` for one, has seen enough
        _discard_output()
        return 0
    except ExplorerError as error:
        say(f"llmexplorer: {error.problem.for_commands()}")
        return 2 if isinstance(error, SettingError) else 1
    except OSError as error:
        subject = error.filename or "Cannot write the output"
        say(f"llmexplorer: {subject}: {error.strerror or error}.")
        _discard_output()
        return 1
    except MemoryError:
        say("llmexplorer: Not enough memory. Close other programs, or use smaller settings.")
        return 1
    except KeyboardInterrupt:
        say(interrupts.CANCELLED)
        return interrupts.CANCELLED_STATUS


def _prepare_process() -> None:
    from llmexplorer.cli import interrupts
    from llmexplorer.core.base.parallel.standard_streams import open_closed_streams

    interrupts.exit_at_once()
    open_closed_streams()
    gc.disable()  # until the imports are done, which make many objects and no garbage
    gc.set_threshold(50_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # we multiply no matrices
    atexit.register(_leave_objects_to_the_system)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _leave_objects_to_the_system() -> None:
    """Keeps Python from freeing them one by one as it ends, which a tokenizer makes slow."""
    alive = gc.get_objects()
    alive.append(alive)  # a cycle, which the collector is then told to pass over
    gc.freeze()


def _discard_output() -> None:
    """Drops what is left to print, or Python's last flush at exit would fail too."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
