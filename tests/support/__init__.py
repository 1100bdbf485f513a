"""What the tests share."""

import io
import json
import shutil
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from equiv.cli import main
from scripts.samples import GOLDEN

ROOT = Path(__file__).parents[2]
CASES = {path.parent.name: json.loads(path.read_text()) for path in sorted(GOLDEN.glob("*/expect.json"))}


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run_equiv(*arguments):
    """The command line, in this process. A crash exits 2 as a refusal does, so it is told apart here."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
    assert "Traceback" not in err.getvalue(), err.getvalue()
    return Outcome(status, out.getvalue(), err.getvalue())


def get_sides(case):
    return GOLDEN / case / "left", GOLDEN / case / "right"


def read_golden(path):
    return (GOLDEN / path).read_bytes()


def make_tree(root, files):
    """`files` maps relative paths to their bytes. A text stands for a symlink to it."""
    root.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (root / name).symlink_to(content)
        else:
            (root / name).write_bytes(content)
    return root


def make_sides(root, left, right):
    """The trees `left` and `right` under `root`, with nothing left of an earlier pair."""
    for side in ("left", "right"):
        shutil.rmtree(root / side, ignore_errors=True)
    return make_tree(root / "left", left), make_tree(root / "right", right)


def list_codes(result):
    """Of the problems of a build or a comparison."""
    return [problem.code for problem in result.problems]


def list_warnings(comparison):
    return [notice.code for notice in comparison.details.storage.warnings]
