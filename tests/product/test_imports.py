"""The direction of imports, and what is imported at start-up."""

import ast
import subprocess
import sys

import pytest

from tests.support import ROOT
from tests.support.code import SAME


def test_a_plain_comparison_imports_nothing_slow():
    script = "import sys, equiv.cli; equiv.cli.main(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, "compare", *SAME], capture_output=True, text=True)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "equiv.match" in loaded
    assert loaded.isdisjoint({"rich", "deepdiff", "elftools", "subprocess", "zipfile"})


BASE = {"model", "errors", "ordering", "demangling", "output", "json_text"}
READERS = {"binary", "sources", "containers", "images"}
ROOMS = {
    **{room: {"model", "errors"} for room in BASE | {"binary", "results"}},
    **{room: BASE | {"binary"} for room in READERS - {"binary"}},
    **{room: BASE | {"results"} for room in ("match", "snapshot", "audit", "reports")},
    "engine": BASE | READERS | {"results", "match", "snapshot", "audit"},
    "cli": BASE | {"api", "results", "reports"},
    "pytest_plugin": BASE | {"api", "results", "reports"},
}


@pytest.mark.parametrize("room", sorted(ROOMS))
def test_imports_run_one_way(room):
    paths = [*(ROOT / "equiv").glob(f"{room}.py"), *(ROOT / "equiv" / room).rglob("*.py")]
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))]
    names = [
        f"{node.module}.{name.name}"
        for node in nodes
        if isinstance(node, ast.ImportFrom)
        for name in node.names
    ]
    names += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    assert paths
    used = {name.split(".")[1] for name in names if name.startswith("equiv.")}
    assert used - {room, "__version__"} <= ROOMS[room]
