import os
import stat

import pytest

from leakaudit import InputError
from leakaudit.reports.files import check_outputs, write_text


def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    private, link = tmp_path / "private.json", tmp_path / "latest.json"
    private.touch(0o600)
    link.symlink_to(private)
    write_text(str(link), "é")
    assert link.is_symlink()
    assert (private.read_bytes(), stat.S_IMODE(private.stat().st_mode)) == ("é".encode(), 0o600)


def test_a_pipe_is_written_to_rather_than_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    check_outputs([str(pipe)], [])
    write_text(str(pipe), "rows")
    assert (os.read(reader, 9), pipe.is_fifo()) == (b"rows", True)
    os.close(reader)


def test_nothing_is_added_to_a_folder_that_is_an_input(tmp_path):
    with pytest.raises(InputError, match="in the input folder"):
        check_outputs([str(tmp_path / "split.parquet")], [tmp_path])
