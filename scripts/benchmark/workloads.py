"""Real jobs, each beside its yardstick and its target."""

import sys
from collections.abc import Iterator
from pathlib import Path

from scripts import toolchains
from scripts.benchmark import inputs, lower_bound
from scripts.benchmark.measure import (
    Command,
    list_cores,
    measure_cpu,
    measure_memory,
    run_equiv,
    time_in_turns,
)
from scripts.samples import GOLDEN

COLUMNS = ("Workload", "Time", "Peak memory", "Beside", "Target")
Row = tuple[tuple[str, ...], bool]
"""The cells, and whether the target is met."""

_ROUNDS = 5
_SLOW_ROUNDS = 3
_CORE_COUNTS = (1, 2, 4, 8, 16)
_NOISE = 1.05
"""Two medians of one command differ by up to this factor."""

_BUNDLER_LOOP = f"""
set -e; scratch=$(mktemp); trap 'rm "$scratch"' EXIT
for file in "$2"/*/*0.hsaco; do
  "$1" --unbundle --type=o --input="$file" --output="$scratch" \\
    --targets=hipv4-amdgcn-amd-amdhsa--{inputs.HIP_TARGET}
done
"""
_CAT = 'find "$1/left" "$1/right" -type f -exec cat {} +'
_USAGE_DIFF = 'diff <("$1" -res-usage "$2" 2>&1) <("$1" -res-usage "$3" 2>&1)'


def _make_row(name: str, seconds: float, memory: float, beside: str, target: str, is_met: bool) -> Row:
    return (name, f"{seconds:.2f} s", f"{memory:.0f} MiB", beside, target), is_met


def _run_on(name: str, folder: Path, status: int = 0, cores: int = 2) -> Command:
    return run_equiv(name, folder / "left", folder / "right", status=status, cores=cores)


def _shell(script: str, *arguments: Path, status: int = 0) -> Command:
    return Command(["bash", "-c", script, "bash", *arguments], status, cores=2)


def _inflate_only(folder: Path, cores: int = 2) -> Command:
    words = [sys.executable, "-P", lower_bound.__file__, str(folder / "left"), str(folder / "right")]
    return Command(words, cores=cores)


def _describe_ratio(seconds: float, least: float) -> str:
    return f"{seconds / least:.2f} x the lower bound's {least:.2f} s"


def fatbins(root: Path) -> Iterator[Row]:
    apart = inputs.fatbins(root)
    commands = [_run_on("compare", folder) for folder in (apart, inputs.joined_fatbins(root))]
    memories = list(map(measure_memory, commands))
    least, *times = time_in_turns([_inflate_only(apart), *commands], _ROUNDS)
    names = ("cuSPARSE's fatbins, zstd against raw", "The same, as one file a side")
    for name, seconds, memory in zip(names, times, memories, strict=True):
        is_met = seconds <= 1.3 * least and memory <= 500
        yield _make_row(name, seconds, memory, _describe_ratio(seconds, least), "1.3 x, 500 MiB", is_met)


def cores(root: Path) -> Iterator[Row]:
    folder = inputs.fatbins(root)
    counts = [count for count in _CORE_COUNTS if count <= len(list_cores())]
    commands = [_run_on("compare", folder, cores=count) for count in counts]
    memories = list(map(measure_memory, commands))
    times = time_in_turns([*commands, *(_inflate_only(folder, count) for count in counts)], _ROUNDS)
    for index, count in enumerate(counts):
        seconds, least = times[index], times[len(counts) + index]
        is_met = seconds <= 1.4 * least and seconds <= _NOISE * min(times[: index + 1])
        name = f"cuSPARSE's fatbins on {count} core{'s' * (count > 1)}"
        target = "1.4 x, no slower than on fewer"
        yield _make_row(name, seconds, memories[index], _describe_ratio(seconds, least), target, is_met)


def releases(root: Path) -> Iterator[Row]:
    folder, most = inputs.cusparse_releases(root), _CORE_COUNTS[-1]
    counts = (2, most) if len(list_cores()) >= most else (2,)
    runs = [(name, count) for count in counts for name in ("compare", "review")]
    commands = [_run_on(name, folder, status=1, cores=count) for name, count in runs]
    memories = list(map(measure_memory, commands))
    least, *medians = time_in_turns([_inflate_only(inputs.fatbins(root)), *commands], _SLOW_ROUNDS)
    times = dict(zip(runs, medians, strict=True))
    for (name, count), seconds, memory in zip(runs, medians, memories, strict=True):
        beside, target = _describe_ratio(seconds, least), "10 x, 1024 MiB"
        is_met = seconds <= 10 * least and memory <= 1024
        if count == most:
            gain = times[name, 2] / seconds
            beside, target, is_met = f"{gain:.1f} x faster than on 2", "4 x faster", gain >= 4
        elif name == "review":
            share = seconds / times["compare", count]
            beside, target = f"{beside}; {share:.2f} x `compare`", f"{target}; 1.2 x `compare`"
            is_met = is_met and share <= 1.2
        title = f"Two cuSPARSE releases, `{name}` on {count} cores"
        yield _make_row(title, seconds, memory, beside, target, is_met)


def pytorch(root: Path) -> Iterator[Row]:
    folder = inputs.pytorch_wheel(root)
    [wheel] = folder.rglob("*.whl")
    command = run_equiv("snapshot", wheel, "-o", folder / "snapshot.json", cores=2)
    memory, seconds = measure_memory(command), measure_cpu(command)
    name, beside = f"`snapshot` of the PyTorch {inputs.PYTORCH} wheel", "CPU time of all processes"
    yield _make_row(name, seconds, memory, beside, "20 s, 600 MiB", seconds <= 20 and memory <= 600)


def tools(root: Path) -> Iterator[Row]:
    old, new = (inputs.tile_kernels(root) / side / "tiles.cubin" for side in ("left", "right"))
    cuobjdump = toolchains.get_tool("cuobjdump")
    # Without these, cuxray would download NVIDIA's tools. With its cache, it would not read the pair again.
    settings = ("CUXRAY_NO_FETCH=1", f"CUXRAY_TOOLCHAIN={cuobjdump.parent}")
    options = ("--no-cache", "--fail-on-regression", "--threads", "256")
    cuxray = Command(["env", *settings, inputs.get_cuxray(root), "diff", *options, old, new], 1, cores=2)
    review = run_equiv("review", old, new, status=1, cores=2)
    [other] = time_in_turns([cuxray], 1)
    seconds, plain = time_in_turns([review, _shell(_USAGE_DIFF, cuobjdump, old, new, status=1)], _ROUNDS)
    beside = f"cuxray {inputs.CUXRAY} takes {other:.1f} s; `cuobjdump -res-usage` with `diff` {plain:.2f} s"
    name = f"`review` of two cubins with {inputs.TILE_KERNELS} kernels"
    yield _make_row(name, seconds, measure_memory(review), beside, "none", True)


def hip(root: Path) -> Iterator[Row]:
    folder = inputs.hip_pairs(root)
    command = _run_on("compare", folder)
    memory = measure_memory(command)
    # The loop takes every tenth pair.
    [tenth] = time_in_turns([_shell(_BUNDLER_LOOP, toolchains.get_tool("clang-offload-bundler"), folder)], 1)
    [seconds], loop = time_in_turns([command], _ROUNDS), 10 * tenth
    beside = f"{loop / seconds:.0f} x faster than the bundler's {loop:.0f} s"
    name = f"{inputs.HIP_PAIRS} HIP pairs that differ by cuid"
    yield _make_row(name, seconds, memory, beside, "20 x faster", loop >= 20 * seconds)


def tree(root: Path) -> Iterator[Row]:
    folder = inputs.host_tree(root)
    command = _run_on("compare", folder)
    memory = measure_memory(command)
    least, seconds = time_in_turns([_shell(_CAT, folder), command], _SLOW_ROUNDS)
    beside = f"{seconds / least:.2f} x `cat`'s {least:.2f} s"
    yield _make_row("20,000 files and 2 GB a side", seconds, memory, beside, "1.5 x", seconds <= 1.5 * least)


def start(_: Path) -> Iterator[Row]:
    command = _run_on("compare", GOLDEN / "cuda-size-vs-none")
    bare, seconds = time_in_turns([Command([sys.executable, "-c", "pass"]), command], 5 * _ROUNDS)
    beside, most = f"`python -c pass` takes {bare:.3f} s", 4 * bare + 0.1
    yield _make_row(
        "One small pair", seconds, measure_memory(command), beside, f"{most:.3f} s", seconds <= most
    )
