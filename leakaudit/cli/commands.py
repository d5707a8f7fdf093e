"""The commands. Each returns its exit code, and imports its work only when it runs."""

from typing import Any

import click

from leakaudit import __version__
from leakaudit.cli import screen
from leakaudit.cli.flags import CONFIG, flags, given
from leakaudit.config import options

_EXIT_CODES = "Exit codes: 0 pass, 1 a leak was found, 2 the audit did not happen or is incomplete."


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
