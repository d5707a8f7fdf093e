"""Run a script as `python FILE ARGS` would."""

import builtins
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import NoReturn


@contextmanager
def as_main(file: str, arguments: Sequence[str]) -> Iterator[ModuleType]:
    """A new `__main__`, with the arguments and the import path that the file would get."""
    module, saved = ModuleType("__main__"), (sys.modules["__main__"], sys.argv, sys.path[:])
    vars(module)["__builtins__"] = builtins
    sys.modules["__main__"], sys.argv = module, [file, *arguments]
    sys.path.insert(0, str(Path(file).resolve().parent))
    leave, process = os._exit, os.getpid()

    def exit_with_an_audit(status: int) -> NoReturn:
        """Or `os._exit(0)` would end the process as a pass, with no report."""
        if os.getpid() == process and threading.current_thread() is threading.main_thread():
            raise SystemExit(status)
        leave(status)

    os._exit = exit_with_an_audit
    try:
        yield module
    finally:
        os._exit = leave
        sys.modules["__main__"], sys.argv, sys.path[:] = saved
        if sys.modules.get("__mp_main__") is module:  # which would keep the program's tables alive
            sys.modules["__mp_main__"] = saved[0]


def run_script(file: str, module: ModuleType) -> None:
    module.__file__ = path = str(Path(file).absolute())
    module.__loader__ = SourceFileLoader("__main__", path)
    exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(module))
