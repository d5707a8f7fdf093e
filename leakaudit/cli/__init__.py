"""Options in, exit code out. Nothing numeric is imported until a command needs it."""

import gc
import mmap
import os
import signal
import sys
from collections.abc import Sequence

import typer

from leakaudit.cli.commands import commands
from leakaudit.cli.failure import report_failure, report_stop

INCOMPLETE = 2
INTERRUPTED, PIPE_CLOSED, TERMINATED = 130, 141, 143  # as a shell reports these signals
_LEAST_MEMORY = 256 << 20
_ALLOCATIONS_PER_COLLECTION = 500_000  # imports make many objects and little garbage


def main() -> int:
    """The entry point of the `leakaudit` process."""
    # A cancelled CI job then cleans up its half-written files, as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(TERMINATED))
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    code = run(sys.argv[1:])
    gc.freeze()  # or Python searches every module for cycles on its way out
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again on its way out, complain and change the exit code
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return code


def run(arguments: Sequence[str]) -> int:
    try:
        return _attempt(arguments)
    except (KeyboardInterrupt, SystemExit) as stop:
        report_stop(arguments)
        return TERMINATED if isinstance(stop, SystemExit) else INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except Exception:  # even the failure could not be reported, and Python's exit 1 means a leak
        return INCOMPLETE


def _attempt(arguments: Sequence[str]) -> int:
    try:
        with commands.make_context("leakaudit", list(arguments)) as context:
            mmap.mmap(-1, _LEAST_MEMORY).close()  # or OpenBLAS would find the shortage, and exit 1
            return commands.invoke(context)
    except typer.Exit as done:  # --help and --version
        return done.exit_code
    except BrokenPipeError:
        raise
    except Exception as error:
        return report_failure(error, arguments)
