"""The resource figures are those of the vendors' own tools, on fresh builds."""

import re
from collections import Counter
from pathlib import Path

import pytest

from equiv.images.forms import take_apart
from scripts.toolchains import run
from tests.support import GOLDEN

SOURCES = Path(__file__).parent / "projects/resources"
KERNELS = {"plain", "spill", "recurse", "call", "tile"}
AMD_KEYS = {
    "vgpr_count": "vgprs",
    "agpr_count": "agprs",
    "sgpr_count": "sgprs",
    "private_segment_fixed_size": "stack",
    "uses_dynamic_stack": "dynamic stack",
    "vgpr_spill_count": "vgpr spills",
    "sgpr_spill_count": "sgpr spills",
    "group_segment_fixed_size": "shared",
    "kernarg_segment_size": "arguments",
}


def get_figures(kind, path):
    """By symbol. A counter, since a figure that is absent counts as 0."""
    writer = take_apart(kind, path.read_bytes())
    return {writer.symbols[owner]: Counter(figures) for owner, figures in writer.resources.items()}


def get_code_sizes(path):
    sections = re.findall(r"\] \.text\.(\S+) +PROGBITS +\w+ \w+ (\w+)", run("llvm-readelf", "-SW", path))
    return {name: int(size, 16) for name, size in sections}


def ask_cuobjdump(path):
    """Where it knows no stack size, the figure is the function's own frame."""
    listing = run("cuobjdump", "-elf", path)
    frames = dict(re.findall(r"function: (\S+)\(0x\w+\)\s+frame size: (0x\w+)", listing))
    has_stack_size = set(re.findall(r"function: (\S+)\(0x\w+\)\s+min stack size", listing))
    code_sizes = get_code_sizes(path)
    expected = {}
    for name, line in re.findall(r"Function (\S+):\n(.*)", run("cuobjdump", "-res-usage", path)):
        usage = dict(field.split(":") for field in line.split())
        is_dynamic = usage["STACK"] == "UNKNOWN"
        is_known = name in has_stack_size and not is_dynamic
        expected[name] = Counter(
            {
                "registers": int(usage["REG"]),
                "stack": int(usage["STACK"]) if is_known else int(frames[name], 16),
                "dynamic stack": int(is_dynamic),
                "shared": int(usage["SHARED"]),
                "local": int(usage["LOCAL"]),
                "constant": sum(int(size) for key, size in usage.items() if key.startswith("CONSTANT")),
                "code": code_sizes[name],
            }
        )
    # From sm_90, -res-usage says REG:0 of every device function, though the cubin records a count.
    for name, count in re.findall(r"function: (\S+)\(0x\w+\)\s+register count: (\d+)", listing):
        if name in expected and not expected[name]["registers"]:
            expected[name]["registers"] = int(count)
    return expected


@pytest.mark.parametrize("target", ["sm_75", "sm_90", "sm_120"])
def test_cubins(tmp_path, target):
    whole, unlinked, linked = (tmp_path / f"{name}.cubin" for name in ("whole", "unlinked", "linked"))
    run("nvcc", "-cubin", f"-arch={target}", SOURCES / "usage.cu", "-o", whole)
    run("nvcc", "-cubin", f"-arch={target}", "-rdc=true", SOURCES / "usage.cu", "-o", unlinked)
    run("nvcc", "-cubin", f"-arch={target}", "-dlink", unlinked, "-o", linked)
    figures = {path: get_figures("cubin", path) for path in (whole, unlinked, linked)}
    for path, ours in figures.items():
        assert ours == ask_cuobjdump(path)
        assert ours.keys() >= KERNELS
        assert ours["spill"]["stack"] > 0
        assert ours["tile"]["shared"] >= 2400
    assert figures[whole]["call"]["stack"] >= 320
    assert figures[unlinked]["_Z7look_upPii"]["stack"] >= 320 > figures[unlinked]["call"]["stack"]
    assert figures[linked]["call"]["stack"] >= 320
    assert figures[linked]["recurse"]["dynamic stack"] == 1


def ask_readelf(path):
    symbols = re.findall(r"(\d+) FUNC .* (\S+)", run("llvm-readelf", "-sW", path))
    expected = {name: Counter(code=int(size)) for size, name in symbols}
    for entry in re.split(r"(?m)^  - ", run("llvm-readelf", "--notes", path)):
        fields = dict(re.findall(r"(?m)^(?:    )?\.(\w+): +(\S+)", entry))
        for key in fields.keys() & AMD_KEYS.keys():
            value = {"true": 1, "false": 0}.get(fields[key], fields[key])
            expected[fields["name"]][AMD_KEYS[key]] = int(value)
    return expected


@pytest.mark.parametrize(
    ("target", "is_relocatable"), [("gfx906", False), ("gfx90a", True), ("gfx942", False), ("gfx1201", False)]
)
def test_code_objects(tmp_path, target, is_relocatable):
    path = tmp_path / "usage.hsaco"
    clang = ("clang", "-x", "hip", "-O2", "-nogpulib", "-nogpuinc", f"-I{GOLDEN / 'src/hip'}")
    device = (f"--offload-arch={target}", "--offload-device-only", "--no-gpu-bundle-output")
    if is_relocatable:
        run(*clang, *device, "-fgpu-rdc", "-c", SOURCES / "usage.cu", "-o", tmp_path / "usage.bc")
        run("ld.lld", "-shared", f"-plugin-opt=mcpu={target}", tmp_path / "usage.bc", "-o", path)
    else:
        run(*clang, *device, SOURCES / "usage.cu", "-o", path)
    ours = get_figures("amdgpu", path)
    assert ours == ask_readelf(path)
    assert ours.keys() > KERNELS
    assert ours["spill"]["vgpr spills"] > 0 or target == "gfx1201"
    assert ours["call"]["stack"] >= 320
    assert ours["recurse"]["dynamic stack"] == 1
    assert ours["tile"]["shared"] == 2400


@pytest.mark.parametrize("device", ["tgllp", "dg2-g10"])
def test_zebins(tmp_path, device):
    options = ("-q", "-device", device, "--format", "zebin", "-output", "usage", "-output_no_suffix")
    run("ocloc", "compile", "-file", SOURCES / "usage.cl", *options, cwd=tmp_path)
    path = tmp_path / "usage"
    dump = run("llvm-readelf", "--hex-dump=.ze_info", path)
    info = bytes.fromhex("".join(re.findall(r"(?m)^0x\w{8} (.{35})", dump))).decode()
    expected = {name: Counter(code=size) for name, size in get_code_sizes(path).items()}
    for entry in info.partition("kernels_misc_info")[0].split("\n  - name:")[1:]:
        environment, _, buffers = entry.partition("per_thread_memory_buffers:")
        fields = dict(re.findall(r"(\w+): +(\d+)", environment))
        expected[entry.split()[0]].update(
            registers=int(fields["grf_count"]),
            shared=int(fields.get("slm_size", 0)),
        )
        for usage, size in re.findall(r"usage: +(\w+)\s+size: +(\d+)", buffers):
            expected[entry.split()[0]]["spills" if usage == "spill_fill_space" else "stack"] += int(size)
    ours = get_figures("zebin", path)
    assert ours == expected
    assert ours["tile"]["shared"] == 1280
    assert ours["spill"]["stack"] + ours["spill"]["spills"] > 20_000
