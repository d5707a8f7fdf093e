"""What a column's name suggests. An audit never trusts names; a draft that a person reads may."""

import re
from collections.abc import Iterable


def words(name: str) -> list[str]:
    """`patientID` and `Patient id` are both `patient`, `id`."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


# Within each list, earlier words are better evidence.
TARGETS = words(
    "target label y outcome diagnosis churn churned fraud default defaulted survived "
    "readmitted died death converted clicked class response result"
)
TIMES = words("timestamp datetime date time ts ds period week month year day t step")
BIRTHS = words("birth birthdate birthday dob born")
SPLITS = words("split fold kfold set subset partition holdout test")
ENTITIES = words(
    "patient subject participant person user customer client member student speaker family "
    "household donor account author pid mrn group hospital site"
)
SERIES = words("ticker symbol store series item sku product sensor station machine country")
IDS = words("id uuid guid key no nr number code index row")


def ranked(names: Iterable[str], hints: list[str]) -> list[str]:
    """The names that hold a hint: whole names first, then by the hint, then short ones."""
    ranks = {}
    for name in names:
        parts = words(name)
        if places := [hints.index(word) for word in parts if word in hints]:
            ranks[name] = (len(parts) > 1, min(places), len(parts))
    return sorted(ranks, key=ranks.__getitem__)


def is_only(name: str, hints: list[str]) -> bool:
    """Whether a name is a hint with nothing but filler: `patient_id`, but not `patient_age`."""
    parts = set(words(name))
    return not parts.isdisjoint(hints) and parts <= {*hints, *IDS, "name", "is", "cv"}
