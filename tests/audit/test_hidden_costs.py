"""Costs that a kernel's own figures leave out, in the cases of golden/costs."""

import json
import re
import shutil

import pytest

import equiv
from equiv.changes.judge import judge_pair
from equiv.images.ptx.memory import count_declared
from equiv.model import Figures
from tests.support import GOLDEN, run_equiv

COSTS = GOLDEN / "costs"
CASES = {path.parent.name: json.loads(path.read_text()) for path in sorted(COSTS.glob("*/expect.json"))}


def list_runs(key):
    return [
        pytest.param(COSTS / name, run, id=f"{name}-{number}")
        for name, case in CASES.items()
        for number, run in enumerate(case.get(key, ()))
    ]


def list_statuses(run):
    return run["exit"] if isinstance(run["exit"], list) else [run["exit"]]


def take(path, folder):
    run_equiv("snapshot", path, "-o", taken := folder / f"{path.name}.json")
    return taken


@pytest.mark.parametrize(("case", "run"), list_runs("checks"))
def test_check(case, run, tmp_path):
    outcome = run_equiv("check", case / "left", *run["args"])
    assert outcome.status in list_statuses(run)
    assert re.search(run.get("says", ""), outcome.out)
    assert run_equiv("check", take(case / "left", tmp_path), *run["args"]).status == outcome.status


@pytest.mark.parametrize(("case", "run"), list_runs("review"))
def test_review(case, run, tmp_path):
    sides = [case / "left", case / "right"]
    statuses = set()
    for pair in (sides, [take(side, tmp_path) for side in sides]):
        outcome = run_equiv("review", *pair, *run["args"], "--format", "json")
        statuses.add(outcome.status)
        assert all(outcome.json[key] == run[key] for key in ("worse", "better") if key in run)
    assert statuses in [{status} for status in list_statuses(run)]


@pytest.mark.parametrize(
    ("case", "figure", "old", "new"),
    [
        ("cost-unlinked-registers", "registers", 69, 254),
        ("cost-unlinked-shared", "shared", 1024, 48000),
        ("cost-unlinked-stack", "stack", 0, 1032),
        ("cost-recursion", "stack", 48, 2080),
        ("cost-spills-in-smaller-frame", "spills", 0, 234),
        ("cost-triton", "shared", 16384, 81920),
    ],
)
def test_figures_are_those_of_the_vendors(case, figure, old, new):
    for side, expected in (("left", old), ("right", new)):
        assert {getattr(row, figure) for row in equiv.kernels(COSTS / case / side)} == {expected}
    assert equiv.review(COSTS / case / "left", COSTS / case / "right", fail_on="stack,occupancy").worse


def test_tritons_file_counts_in_a_package_and_beside_a_lone_cubin(tmp_path):
    folder = COSTS / "cost-triton/right"
    for path in (shutil.make_archive(tmp_path / "cache", "gztar", folder), *folder.glob("*/*.cubin")):
        assert [row.shared for row in equiv.kernels(path)] == [81920]


def test_tritons_file_can_be_all_that_changed(tmp_path):
    old = COSTS / "cost-triton/left"
    [launch] = shutil.copytree(old, tmp_path / "new").glob("*/*.json")
    launch.write_text(launch.read_text().replace("16384", "81920"))
    assert equiv.review(old, tmp_path / "new").worse == {"product"}
    launch.write_text("{ no JSON")
    assert equiv.review(tmp_path / "new", old)
    assert equiv.review(tmp_path / "new", COSTS / "cost-triton/right").answer == "not known"


def test_a_limit_on_opcodes():
    path = GOLDEN / "samples/stir.fatbin"
    assert equiv.check(path, at_most="fp64_instructions=0,debug_build=0")
    assert equiv.check(path, at_most="global_loads=0").answer == "failed"
    assert equiv.check(path.with_suffix(".hsaco"), at_most="global_loads=0").answer == "not known"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"{ .local .align 16 .b8 __local_depot0[4096]; ld.local.f32 %f1, [%rd1]; }", (4096, 0)),
        (b"{ .shared .align 4 .f32 tile[16][17], one; .shared .v4 .u16 lanes[2]; }", (0, 1108)),
        (b".extern .shared .align 16 .b8 sized_at_launch[]", (0, 0)),
    ],
)
def test_what_ptx_declares(text, expected):
    assert count_declared(text) == expected


def review_ptx(tmp_path, old, new):
    """Each side has PTX for compute_90, beside the same machine code for sm_80."""
    ptx = ".version 8.0\n.target sm_90\n.address_size 64\n%s\n.visible .entry _Z6gatherPfi()\n{\nret;\n}\n"
    for side, text in (("old", old), ("new", new)):
        run_equiv("extract", COSTS / "lost-in-ptx-only-target/left", "-o", tmp_path / side)
        [path] = (tmp_path / side).rglob("*.ptx")
        path.write_text(ptx % text)
    return equiv.review(tmp_path / "old", tmp_path / "new").answer


@pytest.mark.parametrize(
    "text", [".shared .align 4 .b8 tile[%d];", ".func callee()\n{\n.local .align 4 .b8 depot[%d];\nret;\n}"]
)
def test_memory_that_ptx_declares_outside_a_kernel(tmp_path, text):
    assert review_ptx(tmp_path / "up", text % 64, text % 4096) == "not known"
    assert review_ptx(tmp_path / "down", text % 4096, text % 64) == "passed"


def test_a_figure_that_one_side_lacks_is_no_loss():
    old = Figures(registers=32, stack=64, shared=0, launch_bound=128)
    cost = judge_pair("sm_100", old, old._replace(tensor_memory=128, spill_instructions=20), 256)
    assert not cost.findings
    assert judge_pair("sm_100", old._replace(tensor_memory=0), old._replace(tensor_memory=128), 256).findings


def test_a_static_array_that_may_be_beside_a_dynamic_one_still_counts():
    old = Figures(registers=32, stack=0, shared=1024, reserved_shared=0, launch_bound=128, stub=0)
    new = old._replace(shared=48000, dynamic_shared=0)
    assert judge_pair("sm_80", old, new, 256).lost_occupancy > 0.5
    assert not judge_pair("sm_80", new._replace(dynamic_shared=None), old, 256).gains


def test_intels_frame_speaks_for_the_spills_in_it():
    old = Figures(registers=128, stack=512, shared=0, launch_bound=0)
    assert judge_pair("pvc", old, old, 256).doubt is None
    assert judge_pair("pvc", old, old._replace(stack=0, spills=1024), 256).doubt


@pytest.mark.parametrize("limit", [("--at-most", "shared=48K"), ("--at-least", "occupancy=1%")])
def test_a_gate_says_where_dynamic_shared_memory_is_not_known(limit):
    static, dynamic = (
        run_equiv("check", COSTS / "cost-shared-made-dynamic" / side, *limit).out
        for side in ("left", "right")
    )
    assert "dynamic shared" not in static
    assert "dynamic shared memory is not known for 1 kernel" in dynamic


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("limit", ["stack=1K", "spills=1024"])
def test_an_older_snapshot_passes_no_limit_on_the_stack(tmp_path, version, limit):
    stored = tmp_path / "stored.json"
    stored.write_bytes((GOLDEN / "snapshots" / version / "cuda-stack-frame.json").read_bytes())
    ran = run_equiv("check", stored, "--at-most", limit)
    assert (ran.status, "take it again" in " ".join(ran.out.split())) == (2, True)
    run_equiv("snapshot", GOLDEN / "cuda-stack-frame/left", "-o", stored)
    assert run_equiv("check", stored, "--at-most", limit).status == 0
