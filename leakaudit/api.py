"""What the command line and notebooks both call."""

from typing import Unpack

from leakaudit.dataset.runners import Progress
from leakaudit.engine import audit
from leakaudit.findings import Report
from leakaudit.job import Job, prepare
from leakaudit.keywords import ScanOptions
from leakaudit.load import Input
from leakaudit.outputs import write_reports


def scan(data: "Input | None" = None, **options: Unpack[ScanOptions]) -> Report:
    """Audit a file, a pandas frame or an Arrow table for leakage. The data is never changed.

    The keywords are the options of `leakaudit scan`; a YAML file is read only if `config` names
    it. `cv` may also be a scikit-learn splitter or (train, test) pairs of row positions.
    Unusable data or options raise `InputError`.
    """
    return scan_job(prepare({"data": data, **options}))


def scan_job(job: Job, progress: Progress | None = None) -> Report:
    with job.dataset(progress) as data:
        report = audit(data, progress)
    write_reports(report, job.spec)
    return report
