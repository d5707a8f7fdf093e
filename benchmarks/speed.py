"""Wall time and peak memory of whole processes. Needs Linux and about 5 GB of disk.

python -m benchmarks.speed FOLDER [--tabaudit PYTHON] [--only TEXT] [--runs 3]
"""

import argparse
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import workloads

MILLION = 1_000_000
ROLES = ("--target", "y", "--group", "household", "--time", "renewed_at")
BARE_READ = {
    ".csv": "import sys, pyarrow.csv as f; f.read_csv(sys.argv[1])",
    ".parquet": "import sys, pyarrow.parquet as f; f.ParquetFile(sys.argv[1]).read()",
    ".jsonl": "import sys, pyarrow.json as f; f.read_json(sys.argv[1])",
    ".feather": "import sys, pyarrow.ipc as f; f.open_file(sys.argv[1]).read_all()",
    ".xlsx": "import sys, pandas; pandas.read_excel(sys.argv[1], engine='calamine')",
    ".zip": "import sys, pandas; pandas.read_csv(sys.argv[1])",
    ".parts": "import sys, pyarrow.dataset as f; f.dataset(sys.argv[1], format='csv').to_table()",
}
TABAUDIT = """import sys, pandas, tabaudit
table = pandas.read_csv(sys.argv[1])
held = table.pop("split") == "test"
tabaudit.run_audit(table[~held], target="y", test=table[held], checks=["leakage", "duplicates"])"""
FROM_FRAME = """import sys, time, pandas, leakaudit
table = pandas.read_parquet(sys.argv[1])
start = time.perf_counter()
leakaudit.scan(table, target="y", group="household", time="renewed_at").raise_for_leaks()
print(time.perf_counter() - start)"""


@dataclass(frozen=True)
class Work:
    name: str
    file: str
    make: Callable[[], workloads.Batches]
    words: tuple[str, ...] = ("scan", *ROLES)  # none: the Python API, without loading the frame
    exit_code: int = 0
    against_tabaudit: bool = False


def works() -> Iterator[Work]:
    for rows in (1000, 100_000, MILLION, 10 * MILLION):
        for form in ("csv", "parquet") if rows >= MILLION else ("csv",):
            make, compared = partial(workloads.policies, rows), form == "csv" and rows <= MILLION
            yield Work(f"{rows:,} x 30, {form}", f"{rows}.{form}", make, against_tabaudit=compared)
    leaky = partial(workloads.policies, MILLION, leaky=True)
    yield Work("1,000,000 x 30, leaky", "leaky.csv", leaky, exit_code=1, against_tabaudit=True)

    plain = ("scan", "--target", "y")
    yield Work("200 x 20,000", "widest.csv", partial(workloads.wide, 200, 20_000), plain)
    yield Work("100,000 x 1,000", "wide.csv", partial(workloads.wide, 100_000, 1000), plain)
    timed = (*plain, "--time", "day", "--series", "shop")
    yield Work("5,000 series x 500 days", "panel.csv", partial(workloads.panel, 5000, 500), timed)
    texts = partial(workloads.reviews, 100_000, 200)
    yield Work("100,000 x 2 texts of 200 words", "texts.csv", texts, plain)

    vectors = partial(workloads.embeddings, 100_000, 384)
    yield Work("100,000 vectors of 384, parquet", "vectors.parquet", vectors, plain)
    shapes = {
        "300 trailing windows": partial(workloads.indicators, 10_000),
        "300 smooth sensors": partial(workloads.gauges, 10_000, 300),
        "100 columns, 95% missing": partial(workloads.lab_tests, 10_000, 100),
    }
    for name, make in shapes.items():
        file, dated = f"{make.func.__name__}.csv", (*plain, "--time", "day")
        yield Work(f"10,000 rows of {name}", file, make, dated, against_tabaudit=True)
    for form in ("jsonl", "feather", "zip", "parts", "xlsx"):
        rows = 10_000 if form == "xlsx" else 100_000
        yield Work(f"{rows:,} x 30, {form}", f"{rows}.{form}", partial(workloads.policies, rows))

    million = partial(workloads.policies, MILLION)
    commands = {"split": ("split", *ROLES, "--out", "split.csv"), "init": ("init",)}
    commands["--format html"] = ("scan", *ROLES, "--format", "html")
    for name, words in commands.items():
        yield Work(f"{name}, 1,000,000 rows", f"{MILLION}.csv", million, words)
    yield Work("Python API, 1,000,000-row frame", f"{MILLION}.parquet", million, ())


def measured(command: list[str], folder: Path, exit_code: int) -> tuple[float, float]:
    """Seconds and peak megabytes. A command that prints only a number has timed itself."""
    for left_over in ("leakaudit.yaml", "split.csv"):
        (folder / left_over).unlink(missing_ok=True)
    start = time.perf_counter()
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if os.waitstatus_to_exitcode(status) != exit_code:
        sys.exit(f"{command} did not exit with {exit_code}:\n{printed}")
    return float(printed) if FROM_FRAME in command else seconds, usage.ru_maxrss / 1024


def table_row(work: Work, folder: Path, tabaudit: str | None, runs: int) -> str:
    # In a process of its own, since a child's peak memory starts from its parent's.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        path = pool.apply(workloads.written, (folder / work.file, work.make))
    ours = ["leakaudit", *work.words] if work.words else [sys.executable, "-c", FROM_FRAME]
    tools = [(ours, work.exit_code), ([sys.executable, "-c", BARE_READ[path.suffix]], 0)]
    if tabaudit and work.against_tabaudit:
        tools.append(([tabaudit, "-c", TABAUDIT], 0))
    # The tools take turns, so that a change in the machine's speed affects them alike.
    turns = [[measured([*c, work.file], folder, code) for c, code in tools] for _ in range(runs)]
    times = [f"{statistics.median(s for s, _ in tool):.2f}" for tool in zip(*turns, strict=True)]
    peak = max(turn[0][1] for turn in turns)
    return f"| {work.name} | {times[0]} | {peak:,.0f} | {times[1]} | {''.join(times[2:])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the tables are kept")
    parser.add_argument("--tabaudit", metavar="PYTHON", help="an interpreter that has tabaudit")
    parser.add_argument("--only", default="", help="run the rows whose name holds this")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    print("| Work | Seconds | Peak MB | Bare read | tabaudit |\n|---|--:|--:|--:|--:|")
    for work in works():
        if given.only in work.name:
            print(table_row(work, given.folder, given.tabaudit, given.runs), flush=True)


if __name__ == "__main__":
    main()
