"""From related rows to a claim."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.impact import Repair
from leakaudit.checks import Claim, Skip, offenders
from leakaudit.checks.planned import weighed
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.links import Links
from leakaudit.results.findings import Finding
from leakaudit.stats.grouping import dense_codes, group_means
from leakaudit.wording import counted

RESAMPLE_AFTER_SPLIT = (
    "Split first and oversample only the training rows, for example inside an imblearn Pipeline, "
    "or use class_weight instead."
)
_NEGLIGIBLE_SHARE = 0.02
_FEWEST_WEIGHED = 10  # a bootstrap over fewer copies gives too narrow an interval


def require_sides(data: Dataset) -> None:
    if not data.split.plan and not data.split.pairs:
        raise Skip("no held-out rows", "--split")
    if not data.features:
        raise Skip("no features")


def blamed_by(data: Dataset, rules: Collection[str], rows: np.ndarray) -> np.ndarray:
    """A mask of the row numbers that these earlier rules blame."""
    blamed = np.zeros(len(rows), bool)
    for finding in data.earlier:
        if finding.rule in rules:
            blamed |= np.isin(rows, finding.offenders.rows)
    return blamed


def _keeping_together(phrase: str, rows: np.ndarray, family: np.ndarray) -> Repair:
    """Puts those of `rows`, which ascend, on one side that share a code in `family`."""

    def together(frame: Frame) -> np.ndarray:
        at = np.minimum(np.searchsorted(rows, frame.rows), len(rows) - 1)
        return np.where(rows[at] == frame.rows, family[at], family.max() + 1 + frame.rows)

    return Repair(phrase, together=together)


def weighed_unless_few(data: Dataset, claim: Claim, rng: Generator) -> Claim:
    """As `weighed`, but no model is trained for a few stray copies, which most tables have."""
    frame, finding = data.labelled, claim.finding
    if not data.split.plan or not len(frame):
        return weighed(data, claim, rng)
    classes = dense_codes(frame.y) if data.has_classes else np.zeros(len(frame), int)
    blamed = np.isin(frame.rows, finding.offenders.rows)
    if blamed.sum() >= _FEWEST_WEIGHED and group_means(classes, blamed).max() >= _NEGLIGIBLE_SHARE:
        return weighed(data, claim, rng)
    message = f"{finding.message} They are too few to show a material rise in the score."
    return Claim(replace(finding, severity="info", message=message))


def by_chance(expected: float) -> str:
    """A sentence that sets a count of matches against coincidence."""
    count = "fewer than 0.001" if expected < 0.001 else f"at most {float(f'{expected:.2g}'):,g}"
    return f"Chance would give {count} such matches."


def straddling_chance(frame: Frame) -> float:
    """The chance that a shuffle puts two given rows on different sides."""
    shares = np.bincount(frame.side) / len(frame)
    return float(1 - shares @ shares)


def crossed_sides(data: Dataset, scored: np.ndarray, trained: np.ndarray) -> tuple[str, ...]:
    """`Finding.sides`, from the side codes of the offenders and of their counterparts."""
    crossed = [p for p in data.split.pairs if (p.masks(scored)[1] & p.masks(trained)[0]).any()]
    return data.split.sides_of(crossed)


def links_of(frame: Frame, family: np.ndarray) -> Links:
    """The rows that share their code in `family` with another."""
    sizes = np.bincount(family)
    at = np.flatnonzero(sizes[family] > 1)
    return Links(frame.rows[at], dense_codes(family[at]), frame.side[at], len(sizes), len(family))


def matching(data: Dataset, count: int, verb: str, sampled: bool = False) -> str:
    """`3 held-out rows equal a training row`, or what that becomes under a planned split."""
    noun, other = (
        ("row", "an earlier row") if data.split.plan else ("held-out row", "a training row")
    )
    subject = counted(count, noun) + (" in a sample" if sampled else "")
    return f"{subject} {verb}{'s' if count == 1 else ''} {other}"


def blaming(
    data: Dataset,
    finding: Finding,
    links: Links,
    at: np.ndarray,
    counterparts: np.ndarray,
    phrase: str,
) -> Claim:
    """Completes a finding with the linked rows at these positions, and with their repair."""
    trained = links.side[np.searchsorted(links.rows, counterparts)]
    finding = replace(
        finding,
        sides=crossed_sides(data, links.side[at], trained),
        rows_affected=len(at),
        offenders=offenders(links.rows[at], counterparts),
    )
    members = np.isin(links.cluster, links.cluster[at])
    return Claim(finding, _keeping_together(phrase, links.rows[members], links.cluster[members]))
