"""The commands. Each returns its exit code, and imports its work only when it runs."""

from pathlib import Path
from shlex import quote
from typing import Any

import click

from leakaudit import __version__
from leakaudit.cli import screen
from leakaudit.cli.flags import CONFIG, DEFAULT_CONFIG, flags, given, spelt, typed
from leakaudit.config import options

_EXIT_CODES = "Exit codes: 0 pass, 1 a leak was found, 2 the audit did not happen or is incomplete."
_DESCRIBING = CONFIG | options.ROLES | options.READING
_NEW_CONFIG = {"config": options.Option("FILE", f"The file to write. Default: {DEFAULT_CONFIG}.")}
_NEW_SPLIT = {
    "split": options.Option("COL", "The column to write. Default: DATA's own split, else split.")
}


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=_EXIT_CODES,
)
@click.version_option(__version__, message="leakaudit %(version)s")
def commands() -> None:
    """Prove how a table or its split leaks, and how much that inflates the score."""


@commands.command(params=flags(CONFIG, options.SHARED, options.FLAG_ONLY), epilog=_EXIT_CODES)
@click.argument("data", required=False)
def scan(**values: Any) -> int:
    """Audit a table.

    DATA is a CSV, TSV or Parquet file, a folder of Parquet files, or - for standard input.
    """
    from leakaudit.api import scan_job
    from leakaudit.job import prepare

    job = prepare(given(values))
    with screen.progress_bar() as progress:
        report = scan_job(job, progress)
    screen.show_report(report, job.spec.format)
    return report.exit_code


@commands.command(params=flags(_NEW_CONFIG, options.ROLES, options.SIDES, options.READING))
@click.argument("data")
def init(config: str | None, **values: Any) -> int:
    """Draft a leakaudit.yaml.

    It names the likely roles of DATA's columns. Options given here are written instead of guesses.
    """
    from leakaudit.drafting.text import write_draft
    from leakaudit.job import prepare

    path = config or DEFAULT_CONFIG
    job = prepare(typed(values), writes=(path,))
    with screen.progress_bar() as progress:
        settings = write_draft(job, Path(path), progress)
    command = "leakaudit scan" + (f" --config {quote(config)}" if config else "")
    screen.say(f"Wrote {path}:", *(f"  {line}" for line in settings))
    screen.say(f"The roles are guesses. Check them, then run: {command}")
    return 0


@commands.command(
    params=flags(
        CONFIG, options.ROLES | _NEW_SPLIT, options.READING, options.AUDITING, options.REPORTING
    ),
    epilog=_EXIT_CODES,
)
@click.argument("data", required=False)
@click.option("--out", required=True, metavar="FILE", help="The .csv, .tsv or .parquet to write.")
@click.option("--test-size", type=float, metavar="X", help="The test side's share. Default: 0.2.")
@click.option("--folds", type=int, metavar="N", help="Write fold numbers instead.")
def split(out: str, test_size: float | None, folds: int | None, **values: Any) -> int:
    """Write a split that does not leak, and audit it.

    The file has the rows and values of DATA, in the same order, and a split column.
    """
    from leakaudit.api import split_job
    from leakaudit.job import prepare

    job = prepare(given(values), writes=(out,))
    with screen.progress_bar() as progress:
        result = split_job(job, test_size, folds, out, progress)
    screen.show_report(result.report, job.spec.format)
    again = spelt(values | {"split": result.column}, _DESCRIBING)
    screen.tell(f"\nWrote {out}. To audit it again: leakaudit scan {quote(out)} {again}")
    return result.report.exit_code


@commands.command(
    params=flags(
        CONFIG, options.ROLES, options.SIDES, options.READING, options.AUDITING, options.REPORTING
    ),
    epilog=_EXIT_CODES,
)
@click.argument("code", metavar="FILE.py:FUNCTION")
@click.argument("data", required=False)
def probe(code: str, **values: Any) -> int:
    """Prove whether feature code leaks.

    FUNCTION takes the raw table as a pandas DataFrame and returns the features. It is run on DATA
    and on altered copies.
    """
    from leakaudit.api import probe_job
    from leakaudit.job import prepare
    from leakaudit.probing import load_function

    job = prepare(given(values), reads=(code.rpartition(":")[0] or code,))
    with screen.progress_bar() as progress:
        report = probe_job(load_function(code), job, progress)
    screen.show_report(report, job.spec.format)
    return report.exit_code


@commands.command()
@click.argument("rule", required=False)
def explain(rule: str | None) -> int:
    """List the rules, or show one."""
    from leakaudit import catalog
    from leakaudit.reports.terminal import print_rule, print_rules

    with screen.console() as console:
        if rule is None:
            print_rules(console)
        else:
            print_rule(catalog.rule(rule), console)
    return 0
