"""The command line as a process of its own, under the operating system's limits."""

import os
import subprocess
import sys

from tests.support import ROOT, Outcome

# Only there to end a hang. An unloaded machine needs a few seconds for the slowest case.
MOST_CPU_SECONDS = 120


def override(module, **values):
    """Code for a prelude that sets names of a module, and fails if one of them is no longer there."""
    return f"""
from importlib import import_module
for name, value in {values!r}.items():
    getattr(import_module({module!r}), name)
    setattr(import_module({module!r}), name, value)
"""


def start_equiv(*arguments, prelude="", limits=None, env=None, **options):
    """`prelude` is code to run first. `limits` are by the names in `resource`."""
    limits = {"RLIMIT_CPU": MOST_CPU_SECONDS, **(limits or {})}
    code = "import resource\n"
    code += "".join(
        f"resource.setrlimit(resource.{name}, ({most}, {most}))\n" for name, most in limits.items()
    )
    code += f"{prelude}\nfrom equiv.cli import start\nstart()"
    return subprocess.Popen(
        [sys.executable, "-B", "-c", code, *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": str(ROOT), **(env or {})},
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", **options},
    )


def finish(process):
    out, err = process.communicate()
    assert "Traceback" not in err, err
    return Outcome(process.returncode, out, err)
