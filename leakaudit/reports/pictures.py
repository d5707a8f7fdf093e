"""The geometry of the HTML page's pictures.

Positions are percentages, so a picture stretches to any width while its text keeps its size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, isfinite
from typing import Any, Literal

from leakaudit.reports.phrases import score
from leakaudit.reports.text import clipped, printable
from leakaudit.results.findings import Chart, Finding, Impact
from leakaudit.results.metrics import METRICS

_MOST_POINTS = 200
_TITLE_CHARACTERS = 160
_LABEL_CHARACTERS = 70
_TICK_CHARACTERS = 5  # bars with longer labels than this lie on their side
_MOST_TICKS = 9
_BAR_SHARE = 0.7  # of the room that each upright bar has


@dataclass(frozen=True)
class Mark:
    """A bar or span from `start` to `end`, or a dot at (`position`, `end`)."""

    start: float = 0
    end: float = 0
    position: float = 0
    label: str = ""
    value: str = ""
    tone: Literal["plain", "leaky", "honest", "noise"] = "plain"
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Picture:
    kind: Literal["rows", "columns", "scatter"]
    title: str
    marks: list[Mark]
    x_label: str = ""
    y_label: str = ""
    ends: tuple[str, str] = ("", "")  # the values at the two ends of the scale
    zero: float = 0  # where upright bars start
    bar_width: float = 0
    tick_step: int = 1


@dataclass(frozen=True)
class _Scale:
    low: float
    high: float

    @classmethod
    def over(cls, values: Sequence[float]) -> "_Scale":
        low, high = min(values), max(values)
        return cls(low, high if high > low else low + (abs(low) or 1))

    def at(self, value: float) -> float:
        return round((value - self.low) / (self.high - self.low) * 100, 2)

    @property
    def ends(self) -> tuple[str, str]:
        return _number(self.low), _number(self.high)


def pictures(finding: Finding, table_rows: int) -> list[Picture]:
    """The scores, then the rule's own chart or, without one, the share of rows affected."""
    evidence = _chart(finding.chart) if finding.chart else _share(finding.rows_affected, table_rows)
    drawn = (_scores(finding.impact) if finding.impact else None, evidence)
    return [picture for picture in drawn if picture]


def _number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:z.3g}"


def _label(text: object, most: int = _LABEL_CHARACTERS) -> str:
    return printable(clipped(str(text), most))


def _scores(impact: Impact) -> Picture:
    metric = METRICS[impact.metric]
    bars: Sequence[tuple[Any, ...]] = (
        ("leaky", "as given", impact.leaky, None),
        ("honest", impact.repair or "once repaired", impact.honest, impact.honest_interval),
        ("noise", "selection alone, on pure noise", impact.noise_baseline, None),
    )
    bars = [bar for bar in bars if bar[2] is not None and isfinite(bar[2])]
    reach = [end for *_, value, interval in bars for end in (value, *(interval or ()))]
    scale = _Scale.over([0, float(metric.higher_is_better), *filter(isfinite, reach)])
    marks = [
        Mark(
            start=scale.at(min(value, 0)),
            end=scale.at(max(value, 0)),
            label=_label(label),
            value=score(value, impact),
            tone=tone,
            interval=(scale.at(interval[0]), scale.at(interval[1])) if interval else None,
        )
        for tone, label, value, interval in bars
    ]
    title = metric.title + ("" if metric.higher_is_better else " (lower is better)")
    whisker = "the line is a 95% interval" if any(mark.interval for mark in marks) else ""
    return Picture("rows", title, marks, x_label=whisker, ends=scale.ends)


def _share(affected: int | None, table_rows: int) -> Picture | None:
    if not affected or affected > table_rows:
        return None
    scale = _Scale(0, table_rows)
    mark = Mark(end=scale.at(affected), label="affected", value=f"{affected:,}")
    return Picture("rows", "Rows of the table", [mark], ends=scale.ends)


def _chart(chart: Chart) -> Picture | None:
    first_number = 0 if chart.kind == "scatter" else 1
    points = [
        point
        for point in chart.points[:_MOST_POINTS]
        if all(number is not None and isfinite(number) for number in point[first_number:])
    ]
    if not points:
        return None
    draw = {"bars": _bars, "scatter": _scatter, "spans": _spans}[chart.kind]
    return Picture(
        title=_label(chart.title, _TITLE_CHARACTERS),
        x_label=_label(chart.x_label),
        y_label=_label(chart.y_label),
        **draw(points),
    )


def _bars(points: list[tuple[Any, ...]]) -> dict[str, Any]:
    scale = _Scale.over([0, *(height for _, height in points)])
    room = 100 / len(points)
    marks = [
        Mark(
            start=scale.at(min(height, 0)),
            end=scale.at(max(height, 0)),
            position=round((index + 0.5) * room, 2),
            label=_label(label),
            value=_number(height),
        )
        for index, (label, height) in enumerate(points)
    ]
    upright = all(len(mark.label) <= _TICK_CHARACTERS for mark in marks)
    return {
        "kind": "columns" if upright else "rows",
        "marks": marks,
        "ends": scale.ends,
        "zero": scale.at(0),
        "bar_width": round(room * _BAR_SHARE, 2),
        "tick_step": ceil(len(marks) / _MOST_TICKS),
    }


def _scatter(points: list[tuple[Any, ...]]) -> dict[str, Any]:
    scale = _Scale.over([number for point in points for number in point])
    marks = [Mark(position=scale.at(x), end=scale.at(y)) for x, y in points]
    return {"kind": "scatter", "marks": marks, "ends": scale.ends}


def _spans(points: list[tuple[Any, ...]]) -> dict[str, Any]:
    scale = _Scale(0, 1)
    marks = [
        Mark(scale.at(start), scale.at(end), label=_label(name)) for name, start, end in points
    ]
    return {"kind": "rows", "marks": marks}
