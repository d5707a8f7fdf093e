"""Data moves one way through the package, and policy stays in the engine."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from leakaudit.results import catalog

PACKAGE = Path(__file__).parent.parent / "leakaudit"
LAYERS = [
    "version", "imports", "errors", "wording", "stats", "results", "config", "reports", "load",
    "dataset", "analysis", "checks", "engine", "commands", "api", "cli", "__main__",
]  # fmt: skip
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imports_of(module):
    """The package's modules that one imports, inside functions too."""
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if name in MODULES else node.module for name in inner}
    return found & MODULES.keys()


IMPORTS = {module: imports_of(module) for module in MODULES}


def test_there_is_no_import_cycle():
    assert set(TopologicalSorter(IMPORTS).static_order()) == set(MODULES)


def test_a_layer_imports_only_those_below_it():
    def layer(module):
        return LAYERS.index(module.split(".")[1]) if "." in module else len(LAYERS)

    upward = [(m, used) for m in MODULES for used in IMPORTS[m] if layer(used) > layer(m)]
    assert upward == []


def test_checks_holds_one_entry_for_each_rule_and_none_imports_another():
    def entry(module):
        return module.split(".")[2].replace("_", "-")

    checks = [module for module in MODULES if module.startswith("leakaudit.checks.")]
    assert set(map(entry, checks)) == {
        r.id for r in catalog.rules().values() if "program" not in r.needs
    }
    across = [(m, u) for m in checks for u in IMPORTS[m] if u in checks and entry(u) != entry(m)]
    assert across == []


@pytest.mark.parametrize("policy", ["plan", "accept", "fail_on", "cv"])
def test_no_check_reads_what_the_engine_decides(policy):
    readers = [
        module
        for module, path in MODULES.items()
        if module.startswith(("leakaudit.checks", "leakaudit.analysis.related"))
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and node.attr == policy
    ]
    assert readers == []
