"""Runs each watched call between the two halves of its observer, which can never break it."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from leakaudit.commands.run.record.places import Places, current_site
from leakaudit.errors import described

if TYPE_CHECKING:
    from leakaudit.commands.run.record.log import Log


class Recorder:
    def __init__(self) -> None:
        self.places = Places()
        self.fault: str | None = None
        self._busy: list[int] = []  # the threads that are within a call, or within an observer
        self._lock = threading.RLock()

    @cached_property
    def log(self) -> "Log":
        from leakaudit.commands.run.record.log import Log

        return Log()

    @property
    def has_log(self) -> bool:
        return "log" in vars(self)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._busy.append(thread := threading.get_ident())
        try:
            yield
        finally:
            self._busy.remove(thread)

    def call(
        self, observer: str, function: Callable[..., Any], args: tuple, kwargs: Mapping[str, Any]
    ) -> Any:
        # A forest's threads run none of the user's code; the user's own threads do.
        if self._busy and (threading.get_ident() in self._busy or not current_site()):
            if observer == "fit" and self.has_log:
                self.log.fits.forget(args[0])
            with self.paused():
                return function(*args, **kwargs)
        observation, owns_inner_calls = None, True
        with self._guard():
            from leakaudit.commands.run.record.observers import observe

            started = observe(self.log, observer, function, args, kwargs)
            owns_inner_calls = next(started, True)
            observation = started
        with self.paused() if owns_inner_calls else nullcontext():
            result = function(*args, **kwargs)
        if observation:
            with self._guard(), suppress(StopIteration):
                observation.send(result)
        return result

    @contextmanager
    def _guard(self) -> Iterator[None]:
        import numpy as np

        with self._lock, self.paused():
            try:
                with np.errstate(all="ignore"):
                    yield
            except Exception as error:
                self.fault = self.fault or described(error, show_values=False)
