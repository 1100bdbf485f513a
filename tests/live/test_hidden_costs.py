"""What `cuobjdump -res-usage` leaves out, held against nvdisasm, ptxas and nvlink on fresh builds."""

import re
from pathlib import Path

import pytest

import equiv
from equiv.images.forms import get_quick_table
from equiv.model import OPCODE_COUNTS
from scripts.toolchains import run
from tests.support import GOLDEN

SOURCES = Path(__file__).parent / "projects/resources"
TARGETS = ["sm_75", "sm_90", "sm_120"]
OTHER_TARGETS = [
    "sm_80",
    "sm_86",
    "sm_87",
    "sm_88",
    "sm_89",
    "sm_100",
    "sm_103",
    "sm_107",
    "sm_110",
    "sm_121",
]


def build(folder, source, target, *options):
    path = folder / f"{Path(source).stem}.cubin"
    command = ("nvcc", "-cubin", f"-arch={target}", "-Xptxas=-v", *options, SOURCES / source, "-o", path)
    return path, run("sh", "-c", '"$@" 2>&1', "sh", *command)


def read_figures(path):
    return {row.symbol: row.figures for row in get_quick_table("cubin", path.read_bytes()).iter_rows()}


def count_opcodes(listing):
    names = re.findall(r"(?m)^\s+/\*[0-9a-f]{4,}\*/\s+(?:@!?U?P\w+\s+)?([\w.]+)", listing)
    loads = [name for name in names if name.split(".")[0] == "LDG"]
    bits = [int((re.search(r"\.[US]?(8|16|64|128|256)\b", name) or [0, 32])[1]) for name in loads]
    doubles = [name for name in names if name.split(".")[0] in ("DADD", "DMUL", "DFMA", "DSETP")]
    return [len(names) - names.count("NOP"), len(doubles), len(loads), sum(bits) // 8]


@pytest.mark.parametrize("target", TARGETS + OTHER_TARGETS)
def test_opcodes_are_those_of_nvdisasm(tmp_path, target):
    path, _ = build(tmp_path, "opcodes.cu", target)
    _, *listings = re.split(r"(?m)^\s*\.section\s+\.text\.", run("nvdisasm", "-c", path))
    ours = read_figures(path)
    assert len(listings) == 10
    for listing in listings:
        figures = ours[listing.partition(",")[0]]
        assert [getattr(figures, name) for name in OPCODE_COUNTS] == count_opcodes(listing)
    assert {symbol for symbol, figures in ours.items() if figures.stub} == {"empty", "traps"}


@pytest.mark.parametrize(("option", "expected"), [("-G", 1), ("-lineinfo", 0)])
def test_a_debug_build(tmp_path, option, expected):
    path, _ = build(tmp_path, "usage.cu", "sm_90", option)
    assert read_figures(path)["plain"].debug_build == expected


def test_a_debug_build_for_amd(tmp_path):
    clang = ["clang", "-x", "hip", "-nogpulib", "-nogpuinc", "--offload-device-only", "--offload-arch=gfx90a"]
    optimised, debug = paths = tmp_path / "optimised.hsaco", tmp_path / "debug.hsaco"
    for level, path in zip(("-O2", "-O0"), paths, strict=True):
        run(*clang, f"-I{GOLDEN / 'src/hip'}", "-g", level, SOURCES / "usage.cu", "-o", path)
    answers = [equiv.check(path, at_most="debug_build=0", kernel="plain").answer for path in paths]
    assert answers == ["passed", "failed"]
    with pytest.raises(AssertionError, match="built with -O0"):
        equiv.assert_not_worse(optimised, debug, kernel="plain")


@pytest.mark.parametrize("target", TARGETS)
def test_spills_are_those_of_cuobjdump_and_ptxas(tmp_path, target):
    path, log = build(tmp_path, "usage.cu", target)
    sections = dict(re.findall(r"(?ms)^\.nv\.info\.(\w+)\n(.*?)(?=^\.|\Z)", run("cuobjdump", "-elf", path)))
    stores = dict(re.findall(r"properties for (\w+)\n.* (\d+) bytes spill stores", log))
    rows = {row.kernel: row for row in equiv.kernels(path)}
    assert {name: row.spills for name, row in rows.items()} == {
        name: sections[name].count("SpillRefill") for name in rows
    }
    # The spills of the recursive function lie in its caller's section, and ptxas lists them apart.
    for name in rows.keys() - {"recurse"}:
        assert bool(rows[name].spills) == bool(int(stores[name])) == (name == "spill")
    assert rows["call"].stack


@pytest.mark.parametrize("target", TARGETS)
def test_unlinked_figures_are_those_of_nvlink(tmp_path, target):
    (folder := tmp_path / "objects").mkdir()
    objects = [build(folder, source, target, "-rdc=true")[0] for source in ("callers.cu", "callees.cu")]
    run("nvlink", f"-arch={target}", *objects, "-o", linked := tmp_path / "linked.cubin")
    usage = run("cuobjdump", "-res-usage", linked)
    theirs = {
        name: rest
        for name, *rest in re.findall(r"Function (\w+):\s+REG:(\d+) STACK:(\w+) SHARED:(\d+)", usage)
    }
    ours, after = ({row.kernel: row for row in equiv.kernels(path)} for path in (folder, linked))
    for name, row in ours.items():
        registers, stack, shared = theirs[name]
        reserved = 1024 * (int(shared) > 0 and target != "sm_75")
        assert (row.registers, row.shared) == (int(registers), int(shared) - reserved)
        assert stack == ("UNKNOWN" if name == "recurses" else str(row.stack))
        assert row.dynamic_stack == (name in ("recurses", "allocates"))
        assert (row.stack, row.barriers, row.spills) == (
            after[name].stack,
            after[name].barriers,
            after[name].spills,
        )
    assert all(ours[name].stack for name in ("calls", "points", "recurses"))
    alone = equiv.check(objects[0], at_most="registers=255")
    assert {each.kernel for each in alone.details.findings} == {"calls", "points", "recurses"}
    assert alone.answer == "not known"


@pytest.mark.parametrize("target", TARGETS)
def test_recursion_and_alloca_without_rdc(tmp_path, target):
    path, log = build(tmp_path, "callers.cu", target, "-include", SOURCES / "callees.cu")
    rows = {row.kernel: row for row in equiv.kernels(path)}
    assert {name for name, row in rows.items() if row.dynamic_stack} == {"recurses", "allocates"}
    # Without that section, the instructions tell the same.
    (stripped := tmp_path / "stripped.cubin").write_bytes(
        path.read_bytes().replace(b".debug_frame", b".debug_other")
    )
    assert {row.kernel: (row.stack, row.dynamic_stack) for row in equiv.kernels(stripped)} == {
        name: (row.stack, row.dynamic_stack) for name, row in rows.items()
    }
    # ptxas adds the bytes that aligning the frame may cost.
    assert (
        0 <= int(re.search(r"for _Z7descendPfi\n +(\d+) bytes stack", log)[1]) - rows["recurses"].stack < 16
    )
