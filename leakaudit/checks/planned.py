"""How severe a leak between rows is when the split is only planned."""

from dataclasses import replace

from numpy.random import Generator

from leakaudit.analysis.impact import measure
from leakaudit.checks import Claim
from leakaudit.dataset import Dataset


def weighed(data: Dataset, claim: Claim, rng: Generator, cv: str = "") -> Claim:
    """Under a planned split, a claim keeps its severity only if it raises the score materially.

    `cv` is the plan, if any, that would avoid the leak. Under a real split nothing changes.
    """
    if not data.split.plan or claim.repair is None:
        return claim
    measured = measure(data, claim.repair, rng)
    material = measured is not None and measured.material
    if measured is None:
        effect = "Its effect on the score could not be measured."
    else:
        effect = f"That {'raises' if material else 'does not raise'} the score materially."
    plan = f"--cv {cv}" if cv else "--cv"
    finding = replace(
        claim.finding,
        severity=claim.finding.severity if material else "info",
        message=f"{claim.finding.message} {effect}",
        fix=f"{claim.finding.fix} Describe your real split with --split or {plan}.",
        impact=measured.impact if measured else None,
    )
    return replace(claim, finding=finding)
