"""The examples in README.md and docs/ work.

A page is run from its first code block that mentions `sample_data`, in a folder that holds a copy
of it. In `sh` blocks, each `leakaudit` line must exit 0, or as its comment `# exits 1` says, and
`cd` is followed; other programs are not run. `python` blocks share one namespace, and their
`test_` functions are called. A comment on the line before a block changes this:
`<!-- file: NAME -->` saves the block, and `<!-- not run -->` skips it. In every block, run or not,
the flags must exist.
"""

import re
import shlex
import shutil
import sys
from itertools import dropwhile, takewhile
from pathlib import Path

import pytest
import yaml

from leakaudit.cli.commands import commands
from tests.shell import leakaudit

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path.read_text("utf-8") for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
}
BLOCK = re.compile(r"^(?:<!-- ([^\n]+) -->\n)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


def lines(code):
    return [line.removeprefix("$ ") for line in code.replace("\\\n", " ").splitlines()]


def flags_of(command):
    return set(FLAG.findall(leakaudit(f"{command} --help").out))


def run_shell(code, monkeypatch):
    for line in lines(code):
        program, _, rest = line.partition(" ")
        if program == "cd" and Path(rest).is_dir():  # rather than the clone, where we already are
            monkeypatch.chdir(rest)
        elif program == "leakaudit":
            words = takewhile(lambda word: word not in ("|", ">", ">>"), shlex.split(rest, True))
            stated = re.search(r"#.*exits (\d)", rest)
            run = leakaudit(shlex.join(words))
            assert run.code == (int(stated[1]) if stated else 0), f"{line}\n{run.out}{run.err}"


def run_python(code, names):
    exec(code, names)
    for name in [name for name in names if name.startswith("test_") and callable(names[name])]:
        names.pop(name)()


@pytest.mark.parametrize("page", sorted(name for name in PAGES if "sample_data" in PAGES[name]))
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    blocks, names = BLOCK.findall(PAGES[page]), {}
    started = list(dropwhile(lambda block: "sample_data" not in block[2], blocks))
    for block in blocks:
        comment, language, code = block
        if comment.startswith("file: "):
            Path(comment.removeprefix("file: ")).write_text(code, "utf-8")
        elif comment == "not run" or block not in started:
            continue
        elif language in ("sh", "console"):
            run_shell(code, monkeypatch)
        elif language == "python":
            run_python(code, names)


@pytest.mark.parametrize("page", sorted(PAGES))
def test_every_flag_exists_and_all_yaml_parses(page):
    for _, language, code in BLOCK.findall(PAGES[page]):
        if language == "yaml":
            assert isinstance(yaml.safe_load(code), dict | list)
        for call in re.finditer(rf"leakaudit ({'|'.join(commands.commands)})\b([^|\n]*)", code):
            if language in ("sh", "yaml"):
                assert set(FLAG.findall(call[2])) <= flags_of(call[1]), call[0]


def tabled_flags(page):
    cells = re.findall(r"^\| `(--.*?)` \|", PAGES[page], re.MULTILINE)
    return [cell.replace("\\|", "|") for cell in cells]


def test_the_options_are_those_of_the_help():
    help_text = leakaudit("scan --help").out
    in_help = re.findall(r"^  (--\S+(?: / \S+| \S+)?)", help_text, re.MULTILINE)
    assert sorted(tabled_flags("usage.md")) == sorted(in_help)
    own = {cell.split()[0] for cell in tabled_flags("split.md")}
    assert own == flags_of("split") - flags_of("scan") | {"--split"}
    assert all(f"| `leakaudit {name} " in PAGES["usage.md"] for name in commands.commands)
