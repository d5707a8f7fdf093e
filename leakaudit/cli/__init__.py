"""Options in, exit code out. Nothing numeric is imported until a command needs it."""

import gc
import os
import signal
import sys
from collections.abc import Sequence

import typer

from leakaudit.cli.commands import commands

INTERRUPTED = 130  # as a shell reports SIGINT
PIPE_CLOSED = 141  # and SIGPIPE
_ALLOCATIONS_PER_COLLECTION = 500_000  # imports make many objects and little garbage


def main() -> int:
    """The entry point of the `leakaudit` process."""
    # A cancelled CI job then cleans up its half-written files, as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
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
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED


def _attempt(arguments: Sequence[str]) -> int:
    try:
        with commands.make_context("leakaudit", list(arguments)) as context:
            return commands.invoke(context)
    except typer.Exit as done:  # --help and --version
        return done.exit_code
    except BrokenPipeError:
        raise
    except Exception as error:
        from leakaudit.cli.failure import report_failure

        return report_failure(error, arguments)
