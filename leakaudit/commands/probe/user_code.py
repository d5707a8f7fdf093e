"""Loading and calling the user's function, and reporting its failures in its own terms."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from typing import Any

from leakaudit.commands.user_code import own_traceback, printing_to_stderr
from leakaudit.errors import InputError, unknown_name

FeatureFunction = Callable[..., Any]


class UserCodeError(InputError):
    """The user's code raised an exception. `traceback` holds its frames and none of ours."""

    def __init__(self, message: str, traceback: str = "") -> None:
        super().__init__(message)
        self.traceback = traceback


@contextmanager
def running(what: str) -> Iterator[None]:
    """Wraps user code. `what` completes "... raised KeyError"."""
    with printing_to_stderr():
        try:
            yield
        except (Exception, SystemExit) as error:
            message = f"{what} raised {type(error).__name__}."
            raise UserCodeError(message, "".join(own_traceback(error).format())) from error


def load_function(reference: str) -> FeatureFunction:
    """The function that `features.py:build` names. The file runs as an imported module."""
    file, _, name = reference.rpartition(":")
    if not file or not name.isidentifier():
        raise InputError(f"Name the function as FILE.py:FUNCTION, not '{reference}'.")
    path = Path(file).resolve()
    if not path.is_file():
        raise InputError(f"Cannot read {file}: there is no such file.")
    # Under its own name, pickling works; but a file called types.py must not replace that module.
    module_name = f"_probed_{path.stem}" if path.stem in sys.modules else path.stem
    loader = SourceFileLoader(module_name, str(path))
    spec = spec_from_loader(module_name, loader)
    assert spec is not None
    module = sys.modules[module_name] = module_from_spec(spec)
    # The function may import its siblings at any time, or packages in the working folder.
    sys.path[:0] = [str(path.parent)]
    sys.path.append(str(Path.cwd()))
    with running(f"Importing {file}"):
        loader.exec_module(module)
    if not hasattr(module, name):
        functions = [key for key, value in vars(module).items() if callable(value)]
        raise unknown_name(f"function in {file}:", name, functions)
    if not callable(getattr(module, name)):
        raise InputError(f"'{name}' in {file} is not a function.")
    return getattr(module, name)
