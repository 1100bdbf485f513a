"""Time equiv beside the least that each job could take, and say whether it meets its targets."""

import argparse
import compileall
import os
import platform
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import equiv
from scripts import toolchains
from scripts.benchmark import inputs, lower_bound
from scripts.benchmark.measure import Command, measure_memory, time_in_turns
from scripts.samples import GOLDEN

EQUIV = Path(sys.executable).with_name("equiv")
ROUNDS = 7
SLOW_ROUNDS = 3

_CUOBJDUMP_LOOP = """
set -e; scratch=$(mktemp -d); trap 'rm -r "$scratch"' EXIT
for side in left right; do for file in "$2/$side"/*; do
  mkdir -p "$scratch/$side" && cd "$scratch/$side" && "$1" -xelf all -xptx all "$file" 2>/dev/null
done; done
diff -r "$scratch/left" "$scratch/right"
"""
_BUNDLER_LOOP = f"""
set -e; scratch=$(mktemp); trap 'rm "$scratch"' EXIT
for file in "$2"/*/*.hsaco; do
  "$1" --unbundle --type=o --input="$file" --output="$scratch" \\
    --targets=hipv4-amdgcn-amd-amdhsa--{inputs.HIP_TARGET}
done
"""
_CAT = 'find "$1/left" "$1/right" -type f -exec cat {} +'


class Row(NamedTuple):
    workload: str
    seconds: float
    memory: float
    beside: str
    target: str
    is_met: bool


def compare(folder: Path, status: int = 0) -> Command:
    return Command([EQUIV, "compare", folder / "left", folder / "right"], status)


def shell(script: str, *arguments: Path) -> Command:
    return Command(["bash", "-c", script, "bash", *arguments])


def inflate_only(folder: Path) -> Command:
    return Command([sys.executable, "-P", lower_bound.__file__, folder / "left", folder / "right"])


def fatbins(root: Path) -> Iterator[Row]:
    apart, joined = inputs.fatbins(root), inputs.joined_fatbins(root)
    [loop] = time_in_turns([shell(_CUOBJDUMP_LOOP, toolchains.get_tool("cuobjdump"), apart)], 1)
    memories = [measure_memory(compare(folder)) for folder in (apart, joined)]
    least, *times = time_in_turns([inflate_only(apart), compare(apart), compare(joined)], ROUNDS)
    names = ("141 fatbins, zstd against raw", "the same, as one file a side")
    asides = (f"; cuobjdump loop {loop:.1f} s", "")
    for name, seconds, memory, aside in zip(names, times, memories, asides, strict=True):
        beside = f"{seconds / least:.2f} x the lower bound's {least:.2f} s{aside}"
        yield Row(name, seconds, memory, beside, "1.5 x, 500 MiB", seconds <= 1.5 * least and memory <= 500)


def releases(root: Path) -> Iterator[Row]:
    command = compare(inputs.cusparse_releases(root), status=1)
    memory = measure_memory(command)
    least, seconds = time_in_turns([inflate_only(inputs.fatbins(root)), command], SLOW_ROUNDS)
    beside, is_met = (
        f"{seconds / least:.1f} x the lower bound's {least:.2f} s",
        seconds <= 20 * least and memory <= 1024,
    )
    yield Row("two cuSPARSE releases, per kernel", seconds, memory, beside, "20 x, 1024 MiB", is_met)


def hip(root: Path) -> Iterator[Row]:
    folder = inputs.hip_pairs(root)
    memory = measure_memory(compare(folder))
    [loop] = time_in_turns([shell(_BUNDLER_LOOP, toolchains.get_tool("clang-offload-bundler"), folder)], 1)
    [seconds] = time_in_turns([compare(folder)], ROUNDS)
    beside = f"{loop / seconds:.0f} x faster than the bundler's {loop:.1f} s"
    yield Row(
        "500 HIP pairs that differ by cuid", seconds, memory, beside, "20 x faster", loop >= 20 * seconds
    )


def tree(root: Path) -> Iterator[Row]:
    folder = inputs.host_tree(root)
    memory = measure_memory(compare(folder))
    least, seconds = time_in_turns([shell(_CAT, folder), compare(folder)], ROUNDS)
    beside = f"{seconds / least:.2f} x cat's {least:.2f} s"
    yield Row("20,000 files and 2 GB a side", seconds, memory, beside, "1.5 x", seconds <= 1.5 * least)


def start(_: Path) -> Iterator[Row]:
    command = compare(GOLDEN / "cuda-size-vs-none")
    bare, seconds = time_in_turns([Command([sys.executable, "-c", "pass"]), command], 5 * ROUNDS)
    beside, most = f"python -c pass takes {bare:.3f} s", 4 * bare + 0.1
    yield Row("one small pair", seconds, measure_memory(command), beside, f"{most:.3f} s", seconds <= most)


def scaling(root: Path) -> Iterator[Row]:
    """On one core, so that starting workers does not flatter the larger run. Everything differs."""
    makers = (
        (inputs.many_files, 1000),
        (inputs.many_images, 1000),
        (inputs.many_kernels, 500),
        (inputs.many_symbols, 2000),
    )
    for make, count in makers:
        folders = [inputs.many_files(root, 1), make(root, count), make(root, 10 * count)]
        commands = [Command([*compare(folder).words, "--jobs", "1"], status=1) for folder in folders]
        least, small, large = time_in_turns(commands, SLOW_ROUNDS)
        growth = (large - least) / (small - least)
        beside = f"{growth:.1f} x the time of {count:,}, which take {measure_memory(commands[1]):.0f} MiB"
        name = f"{10 * count:,} {make.__name__.removeprefix('many_')}"
        yield Row(name, large, measure_memory(commands[2]), beside, "about 10 x", growth <= 15)


WORKLOADS: dict[str, Callable[[Path], Iterator[Row]]] = {
    workload.__name__: workload for workload in (fatbins, releases, hip, tree, start, scaling)
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m scripts.benchmark", description=__doc__)
    parser.add_argument(
        "workloads", nargs="*", metavar="WORKLOAD", help=f"of {', '.join(WORKLOADS)}; default: all"
    )
    parser.add_argument("--folder", type=Path, default=Path(".benchmark"), help="keeps the inputs, 8 GB")
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload {unknown.pop()}")
    # As installing it would, also where PYTHONDONTWRITEBYTECODE is set.
    compileall.compile_dir(Path(equiv.__file__).parent, quiet=1)
    print(f"Python {platform.python_version()}, {platform.machine()}, {len(os.sched_getaffinity(0))} cores\n")
    print("| Workload | Time | Peak memory | Beside | Target | Met |\n|---|---|---|---|---|---|")
    are_met = []
    for name in arguments.workloads or WORKLOADS:
        for row in WORKLOADS[name](arguments.folder.absolute()):
            figures = f"{row.seconds:.2f} s | {row.memory:.0f} MiB | {row.beside} | {row.target}"
            print(f"| {row.workload} | {figures} | {'yes' if row.is_met else 'NO'} |", flush=True)
            are_met.append(row.is_met)
    return 0 if all(are_met) else 1


if __name__ == "__main__":
    sys.exit(main())
