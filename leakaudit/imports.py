"""Arrow and scikit-learn import pandas wherever it is installed, which doubles a small scan."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TypeGuard

if TYPE_CHECKING:
    import pandas as pd


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("pandas is not needed yet", name=name)


_NO_PANDAS = _NoPandas()


@contextmanager
def without_pandas() -> Iterator[None]:
    """As if it were not installed, until `allow_pandas`. Never around the user's code."""
    sys.meta_path.insert(0, _NO_PANDAS)
    try:
        yield
    finally:
        allow_pandas()


def allow_pandas() -> None:
    with suppress(ValueError):
        sys.meta_path.remove(_NO_PANDAS)


def is_pandas(data: object) -> TypeGuard["pd.DataFrame"]:
    return isinstance(data, getattr(sys.modules.get("pandas"), "DataFrame", ()))
