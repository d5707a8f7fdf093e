"""Code that makes each blamed column from what was known at the time.

A window that is delayed by as many rows as it reads ahead is a trailing one, whatever its recipe.
"""

from collections.abc import Collection, Sequence

from leakaudit.checks.future_window.horizon import open_for, rows_spanned
from leakaudit.checks.future_window.proof import Match
from leakaudit.checks.future_window.timeline import Timeline
from leakaudit.wording import as_code, counted, dropping

_MOST_REBUILT = 4
_EXPANDING = {
    "mean": "mean()",
    "sum": "sum()",
    "minimum": "min()",
    "maximum": "max()",
    "median": "median()",
    "standard deviation": "std()",
    "variance": "var()",
    "rank": "rank(pct=True)",
}


def fix(matches: Sequence[Match], blamed: Collection[str]) -> str:
    """For the columns of one finding. `blamed` has those of the others too."""
    first, line = matches[0], matches[0].column.line
    rebuilt = {m.column.name: code for m in matches if (code := _rebuilt(m, blamed))}
    if not 0 < len(rebuilt) <= _MOST_REBUILT:
        it = "it" if len(matches) == 1 else "them"
        how = "ffill()" if all(match.recipe.fills for match in matches) else "earlier rows only"
        names = [match.column.name for match in matches]
        return f"Make {it} again with {how}, or drop {it}: {dropping(names)}."
    steps = [*_sorting(line), *(f"df[{name!r}] = {code}" for name, code in rebuilt.items())]
    if rest := [match.column.name for match in matches if match.column.name not in rebuilt]:
        return f"{_advice(first)}: {as_code('; '.join(steps))}. Drop the rest: {dropping(rest)}."
    return f"{_advice(first)}: {as_code('; '.join(steps))}."


def _advice(match: Match) -> str:
    line = match.column.line
    advice = "Use only what was known at each row"
    if match.source.is_label and line.frame.roles.horizon:
        advice += f", where the horizon spans {counted(_open_labels(line), 'row')}"
    return advice if line.dated else f"{advice}, with the oldest row first"


def _sorting(line: Timeline) -> list[str]:
    if not line.dated:
        return []
    as_dates = ", key=pd.to_datetime" * line.has_calendar  # read from a file, they are text
    stable = ", kind='stable'" * bool((line.steps == 0).any())
    return [f"df = df.sort_values({line.frame.roles.order!r}{as_dates}{stable})"]


def _open_labels(line: Timeline) -> int:
    return rows_spanned(line.time, line.series, open_for(line.time, line.frame.roles.horizon or 0))


def _rebuilt(match: Match, blamed: Collection[str]) -> str:
    """The column from the past alone; empty where the table does not hold enough for that."""
    recipe, source, line = match.recipe, match.source, match.column.line
    if source.name in blamed:
        return ""  # how far the source itself reads ahead comes on top
    rows = f"df.groupby({line.key!r})" if line.key else "df"
    wait = _open_labels(line) if source.is_label else 0
    if not match.sure:
        return ""
    if recipe.repeats:
        keys = [*filter(None, [line.key]), line.frame.roles.order]
        return f"df.groupby({keys!r})[{match.column.name!r}].transform(lambda s: s.iloc[0])"
    if recipe.until is None:
        lead = len(recipe.offsets) == 1 and not source.is_derived and not source.is_label
        if lead or recipe.kind == "filter":
            return ""  # delayed, a lead is its source; a filter may reach beyond the rows seen
        return f"{rows}[{match.column.name!r}].shift({recipe.reach + wait})"
    if recipe.fills and not source.is_label:
        return f"{rows}[{source.name!r}].ffill()"
    if (recipe.until == line.last).mean() < 0.5:  # a period, which by then has ended
        return f"{rows}[{match.column.name!r}].shift({recipe.reach + max(wait, 1)})"
    if source.is_derived or source.is_text or recipe.statistic not in _EXPANDING:
        return ""
    so_far = f"{f'.shift({wait})' if wait else ''}.expanding().{_EXPANDING[recipe.statistic]}"
    values = f"{rows}[{source.name!r}]"
    return f"{values}.transform(lambda s: s{so_far})" if line.key else values + so_far
