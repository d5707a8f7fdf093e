"""Values dated after the prediction: by their own dates, or by what `available` declares."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.candidate import Candidate, Outcome, Skip, Thresholds, offenders
from leakaudit.analysis.impact import Repair
from leakaudit.config.spec import AFTER_OUTCOME
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.column import DAY
from leakaudit.dataset.sides import PURGED
from leakaudit.errors import InputError
from leakaudit.results.catalog import ALPHA
from leakaudit.results.findings import Finding
from leakaudit.wording import counted, dropping, listed

_MOST_FIXED_TERMS = 6
_ROWS_PER_TERM = 10


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    declared = {name: at for name, at in data.spec.available.items() if name in data.features}
    after_outcome = [name for name, at in declared.items() if at == AFTER_OUTCOME]
    stamped = {name: at for name, at in declared.items() if at != AFTER_OUTCOME}
    _require_comparable(data, stamped)
    dated = data.roles.kinds.get(data.roles.time or "") == "date"
    if not declared and not data.roles.time:
        raise Skip("no time column", "--time")
    if not declared and not dated and data.of_kind("date"):
        raise Skip("the time column holds numbers, which dates cannot be compared with")
    if not declared and not data.of_kind("date"):
        raise Skip("no date features")
    candidates = [_after_outcome(data, after_outcome)] if after_outcome else []
    candidates += _written_late(data, stamped)
    judged = {*declared, *(name for candidate in candidates for name in candidate.explains)}
    dates = [name for name in data.of_kind("date") if name not in judged]
    if dates and not dated:
        data.coverage.leave_out(f"Passed over {listed(dates)}, with no date as the time.")
        dates = []
    if later := [name for name in dates if _looks_late(data, name, limits)]:
        candidates.append(_later_dates(data, later))
    on_time = [name for name in dates if name not in later and data.roles.target]
    candidates += filter(None, (_shared_event(data, name) for name in on_time))
    return Outcome(candidates, len(data.sample) if dates and not later else data.rows)


def _require_comparable(data: Dataset, stamped: Mapping[str, str]) -> None:
    kinds, time = data.roles.kinds, data.roles.time
    for name, stamp in stamped.items():
        if time is None:
            raise InputError(f"available: '{name}' needs --time, to compare '{stamp}' with.")
        if kinds[stamp] != kinds[time] and data.sample[stamp].present.any():
            raise InputError(
                f"available: '{stamp}' must hold {kinds[time]}s, like the time column '{time}'."
            )


def _moment(data: Dataset) -> float:
    """How long one time lasts. A bare date stands for its whole day."""
    time = data.sample.time
    is_date = data.roles.kinds[str(data.roles.time)] == "date"
    return DAY if is_date and not (time[~np.isnan(time)] % DAY).any() else 0


def _is_late(frame: Frame, name: str, stamp: str, moment: float) -> np.ndarray:
    delay = frame[stamp].values - frame.time
    return (delay > 0) & (delay >= moment) & frame[name].present & (frame.side != PURGED)


def _late_rows(data: Dataset, stamped: Mapping[str, str]) -> dict[str, np.ndarray]:
    """The numbers of all the rows in which each column has a value with a later stamp."""
    moment = _moment(data)
    wanted = [str(data.roles.time), *stamped, *stamped.values()]
    parts = data.each_chunk(
        wanted, lambda f: [f.rows[_is_late(f, *pair, moment)] for pair in stamped.items()]
    )
    return dict(zip(stamped, map(np.concatenate, zip(*parts, strict=True)), strict=True))


def _looks_late(data: Dataset, name: str, limits: Thresholds) -> bool:
    """Whether it is often later than the time, other than by a rule such as a 30-day term."""
    frame = data.sample
    late = _is_late(frame, name, name, _moment(data))
    if late.sum() <= limits["late_share"] * frame[name].present.sum():
        return False
    dates, times = frame[name].values[late], frame.time[late]
    if late.sum() < (~np.isnan(frame.time) & (frame.side != PURGED)).sum() / 2:
        return True  # a rule would date most rows; an event dates only some
    terms = len(np.unique(dates - times))
    fixed_term = terms <= min(_MOST_FIXED_TERMS, len(dates) / _ROWS_PER_TERM)
    # The end of a period: one date for each time, which never goes back and is widely shared.
    in_step = (np.diff(dates[np.lexsort((-dates, times))]) >= 0).all()
    return not (fixed_term or (in_step and len(np.unique(dates)) <= len(dates) / 4))


def _shared_event(data: Dataset, name: str) -> Candidate | None:
    """Rows dated at the time itself lack the label of the quiet ones: their event is in both.

    A recent event often foretells another, so they are compared with the next most recent.
    """
    frame = data.labelled
    age = np.maximum(frame.time - frame[name].values, 0)
    at_the_time, earlier = age == 0, np.flatnonzero(age > 0)
    if not (count := int(at_the_time.sum())):
        return None
    recent = frame.y[earlier[np.argsort(age[earlier], kind="stable")[:count]]]
    labels, counts = np.unique(recent, return_counts=True)
    lacking = int(counts[~np.isin(labels, frame.y[at_the_time])].max(initial=0))
    # By chance, each row with that label is as likely to be on either side.
    if not lacking or (len(recent) / (count + len(recent))) ** lacking * len(labels) >= ALPHA**2:
        return None
    time, rows = data.roles.time, counted(count, "sampled row" if data.sampled else "labelled row")
    finding = Finding(
        rule="late-feature",
        severity="warning",
        columns=(name,),
        message=(
            f"{name} is not before {time} in {rows}. None of them has a label that {lacking:,} of "
            f"the {len(recent):,} next most recent have, as if an event at {time} counted in both "
            "the features and the label."
        ),
        fix=(
            f"Build the features from events before {time} only, or the label from those after it. "
            "leakaudit probe can test the code that made the table."
        ),
        evidence={"rows_at_the_time": count},
        rows_affected=count,
        offenders=offenders(frame.rows[at_the_time]),
    )
    return Candidate(finding)


def _subject(names: Sequence[str]) -> str:
    return f"{listed(names)} {'is' if len(names) == 1 else 'are'}"


def _drop_declared(names: Sequence[str]) -> str:
    it = "it" if len(names) == 1 else "them"
    return (
        f"Name {it} with --exclude, or take {it} out of available and drop {it}: {dropping(names)}."
    )


def _how_often(data: Dataset, late: Mapping[str, np.ndarray]) -> str:
    """`on a later day than sold in 40 of 900 rows`, with a count for each of several columns."""
    later = f"{'on a later day than' if _moment(data) else 'later than'} {data.roles.time}"
    rows = len(np.unique(np.concatenate([*late.values()])))
    aside = ", purged rows aside" * bool((data.sample.side == PURGED).any())
    each = listed([f"{name} in {len(its):,}" for name, its in late.items()])
    share = f"{rows:,} of {counted(data.rows, 'row')}{aside}"
    return f"{later} in {share}" + f" ({each})" * (len(late) > 1)


def _after_outcome(data: Dataset, names: Sequence[str]) -> Candidate:
    finding = Finding(
        rule="late-feature",
        severity="error",
        columns=tuple(names),
        message=f"{_subject(names)} declared to be known only after the outcome.",
        fix=_drop_declared(names),
        evidence={"available": AFTER_OUTCOME},
        rows_affected=data.rows,
    )
    return Candidate(finding, Repair.dropping(names), finding.columns)


def _written_late(data: Dataset, stamped: Mapping[str, str]) -> list[Candidate]:
    """One candidate for each stamp, which is itself blamed too if it is a feature."""
    stamped = {name: stamp for name, stamp in stamped.items() if stamp != data.roles.time}
    late = _late_rows(data, stamped) if stamped else {}
    candidates = []
    for stamp in dict.fromkeys(stamped.values()):
        names = [name for name, rows in late.items() if stamped[name] == stamp and len(rows)]
        if not names:
            continue
        rows = np.unique(np.concatenate([late[name] for name in names]))
        columns = tuple(dict.fromkeys([*names, *([stamp] if stamp in data.features else [])]))
        finding = Finding(
            rule="late-feature",
            severity="error",
            columns=columns,
            message=(
                f"{_subject(names)} written at {stamp}, which is "
                f"{_how_often(data, {name: late[name] for name in names})}."
            ),
            fix=(
                f"{_drop_declared(columns)} If earlier values were kept, join those that stood at "
                f"{data.roles.time} instead, with pd.merge_asof."
            ),
            evidence={"available": stamp, "late_rows": len(rows)},
            rows_affected=len(rows),
            offenders=offenders(rows),
        )
        candidates.append(Candidate(finding, Repair.dropping(columns), columns))
    return candidates


def _later_dates(data: Dataset, names: Sequence[str]) -> Candidate:
    late = _late_rows(data, {name: name for name in names})
    rows, time = np.unique(np.concatenate([*late.values()])), data.roles.time
    planned = json.dumps({names[0]: time}, ensure_ascii=False)  # is YAML too, whatever the names
    finding = Finding(
        rule="late-feature",
        severity="warning",
        columns=tuple(names),
        message=(
            f"{_subject(names)} {_how_often(data, late)}. "
            "A planned date may be known in advance; the date of an event is not."
        ),
        fix=(
            f"Drop the dates of events, and whatever was computed from them: {dropping(names)}. "
            f"Declare a planned date in the YAML instead: available: {planned}."
        ),
        evidence={"late_rows": {name: len(each) for name, each in late.items()}},
        rows_affected=len(rows),
        offenders=offenders(rows),
    )
    return Candidate(finding, Repair.dropping(names))
