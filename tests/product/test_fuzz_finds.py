"""The targets of scripts/fuzz on their seeds, and inputs that once crashed or stalled a parser."""

import struct
import subprocess
import sys

import pytest

import equiv
from equiv.errors import ContentError
from equiv.images import get_kind
from scripts.fuzz.targets import TARGETS
from scripts.samples.hosts import make_elf
from scripts.samples.packages import make_ar
from tests.support import ROOT

SUBSTITUTIONS = ["", *"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"]


def run_guarded(code):
    """In a process of its own, where quadratic time or a crash is an exit status."""
    guards = "from resource import *; setrlimit(RLIMIT_CPU, (60, 60)); setrlimit(RLIMIT_AS, (2**31, 2**31))"
    ran = subprocess.run(
        [sys.executable, "-c", f"{guards}\n{code}"], cwd=ROOT, capture_output=True, text=True
    )
    assert (ran.returncode, ran.stderr) == (0, "")
    return ran.stdout


@pytest.mark.parametrize("name", TARGETS)
def test_every_target_takes_its_seeds(name):
    seeds = TARGETS[name].make_seeds()
    assert seeds
    assert [seed[:16] for seed in seeds if TARGETS[name].parse(seed) == 0] == []


@pytest.mark.parametrize("doublings", [16, len(SUBSTITUTIONS)])
def test_a_symbol_that_doubles_at_every_step_stays_mangled(doublings):
    symbol = "_Z1f1x" + "".join(f"FvS{number}_S{number}_E" for number in SUBSTITUTIONS[:doublings])
    ordinary = "_Z1fIJifEEvDpT_"
    code = f"from equiv.demangling import demangle\nprint(demangle({symbol!r}), demangle({ordinary!r}))"
    assert run_guarded(code) == f"{symbol} void f<int, float>(int, float)\n"


def test_a_deep_symbol_does_not_overflow_a_small_stack():
    code = """
import threading
from equiv.demangling import demangle
threading.stack_size(256 << 10)
threading.Thread(target=lambda: print(demangle("_Z1f" + "P" * 16000 + "i")[:6])).start()
"""
    assert run_guarded(code) == "f(int*\n"


def test_a_name_of_nothing_but_openmp_ids():
    code = """
from equiv.images.clang_names import iter_id_ranges
name = b"__omp_offloading_1_1_" * 200_000
print(*(len(list(iter_id_ranges(name + end))) for end in (b"", b"f_l1")))
"""
    assert run_guarded(code) == "0 200000\n"


def test_notes_that_overlap_in_a_code_object():
    note = struct.pack("<III", 0, 0, 1)
    image = make_elf([(b".note", note * 1000)], machine=224, copies=1000)
    with pytest.raises(ContentError, match="overlapping"):
        get_kind("amdgpu").get_target(image)


def test_a_nul_in_the_path_of_a_thin_archive_member(tmp_path):
    (path := tmp_path / "thin.a").write_bytes(make_ar([("a\0b", b"")], thin=True))
    assert [problem.code for problem in equiv.scan(path).problems] == ["damaged"]
