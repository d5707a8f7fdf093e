"""How many planted leaks are caught, and how many honest twins are disturbed.

python -m benchmarks.detection [--seeds 0 1 2] [--only TEXT]
"""

import argparse
from collections import Counter

import numpy as np

import leakaudit
from benchmarks.cases import labels, rows, time
from benchmarks.cases.base import Case

FAMILIES = {
    "Columns that know the label": labels,
    "Related rows, preprocessing": rows,
    "Time": time,
}


def outcome(case: Case, report: leakaudit.Report) -> str:
    raised = [finding for finding in report.findings if finding.severity != "info"]
    if not case.rules:
        if report.verdict != "pass":
            return "blocked"
        return "noisy" if raised and not case.may_warn else "quiet"
    named = any(
        finding.rule in case.rules
        and finding.severity in ("error", case.severity)
        and case.column in (None, *finding.columns)
        for finding in raised
    )
    return "caught" if named else "missed"


def run(case: Case) -> str:
    report = leakaudit.scan(case.table, target="y", impact=False, **case.options)
    result = outcome(case, report)
    if result not in ("caught", "quiet"):
        said = "; ".join(f"{finding.severity} {finding.rule}" for finding in report.findings)
        print(f"{result}: {case.name} ({said or report.error or 'no finding'})", flush=True)
    return result


def table_row(name: str, counts: Counter[str]) -> str:
    leaky = counts["caught"] + counts["missed"]
    honest = counts.total() - leaky
    shares = {"caught": leaky, "blocked": honest, "noisy": honest}
    return f"| {name} | {' | '.join(f'{counts[key]} of {n}' for key, n in shares.items())} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", default="", help="run the cases whose name holds this")
    given = parser.parse_args()
    counts = {
        name: Counter(
            run(case)
            for seed in given.seeds
            for case in family.cases(np.random.default_rng(seed))
            if given.only in case.name
        )
        for name, family in FAMILIES.items()
    }
    counts["All"] = sum(counts.values(), Counter())
    print("| Family | Leaks caught | Honest blocked | Honest warned |\n|---|---|---|---|")
    print("\n".join(table_row(name, each) for name, each in counts.items()))


if __name__ == "__main__":
    main()
