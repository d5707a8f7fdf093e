"""Small phrases that messages share."""

from collections.abc import Mapping, Sequence

MOST_PASTED = 20
_MOST_ACCOUNTS = 3


def counted(number: int, noun: str, plural: str = "") -> str:
    """`1 row`, `1,500 rows`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 4) -> str:
    """`a`, `a and b`, `a, b, c and 9 more`."""
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} and {len(names) - most + 1:,} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def as_code(code: str) -> str:
    """The part of a Fix to paste. In it `df` is the table, and `train` masks its training rows."""
    return f"`{code}`"


def grouped(keys: Sequence[str]) -> str:
    """Code for the table within each series."""
    return f"df.groupby({keys[0] if len(keys) == 1 else list(keys)!r})" if keys else "df"


def dropping(columns: Sequence[str]) -> str:
    """Code that drops the columns, unless they are too many to print."""
    if len(columns) > MOST_PASTED:
        return f"all {len(columns):,}, which --format json lists"
    return as_code(f"df = df.drop(columns={list(columns)!r})")


def spelt_out(accounts: Mapping[str, str]) -> str:
    """The sentences on the first few columns, and where to find those on the rest."""
    shown = list(dict.fromkeys(accounts.values()))[:_MOST_ACCOUNTS]
    rest = [name for name, account in accounts.items() if account not in shown]
    return " ".join([*shown, *([f"--format json describes {listed(rest)}."] if rest else [])])
