"""How the time of each command and format grows when its input is ten times as large."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from scripts.benchmark import growth_inputs as inputs
from scripts.benchmark.measure import measure_cpu, measure_time, run_equiv, use_cores

COLUMNS = ("Input", "Command", "CPU time", "At ten times the size", "Growth")
MOST_GROWTH = 12
_MOST_ROUNDS = 3
_FEWEST = 2
"""The time for so few counts as start-up. It includes whatever the command imports only when needed."""


class Case(NamedTuple):
    make: Callable[[Path, int], Path]
    count: int
    line: str
    """OLD and NEW are the two builds, SNAPSHOT is one of OLD, and OUT is a path to write to."""
    status: int = 1


_REPORTS = ("text", "json", "markdown", "junit", "html")
_REVIEW = "review OLD NEW --fail-on slower,stack"
"""The stack frames of the smallest inputs grow too little to fail by default."""
_GATES = "--compressed --targets sm_80,sm_90 --cuda-driver 550"
_CASES = (
    *(
        Case(inputs.changed_files, 200, f"{line} --format {name}")
        for line in ("compare OLD NEW", _REVIEW)
        for name in _REPORTS
    ),
    *(Case(inputs.changed_files, 200, f"kernels NEW --format {name}", 0) for name in ("text", "json", "csv")),
    *(
        Case(inputs.changed_files, 200, f"{line} --format {name}", status)
        for line, status in (
            (f"check NEW {_GATES}", 1),
            ("size OLD NEW", 0),
            ("extract NEW -o OUT", 0),
            ("snapshot NEW -o OUT", 0),
            (f"show SNAPSHOT NEW {inputs.KERNEL}", 2),
        )
        for name in ("text", "json")
    ),
    *(Case(inputs.unpaired_files, 1000, f"list NEW --format {name}", 0) for name in ("text", "json")),
    Case(inputs.changed_files, 200, f"show OLD NEW {inputs.KERNEL}"),
    Case(inputs.unpaired_files, 1000, f"show SNAPSHOT NEW {inputs.KERNEL}", 2),
    Case(inputs.variants, 1000, _REVIEW),
    Case(inputs.renamed_kernels, 1000, "review OLD NEW --fail-on code"),
    Case(inputs.changed_kernels, 300, "compare OLD NEW"),
    Case(inputs.changed_kernels, 1000, "kernels NEW", 0),
    Case(inputs.changed_variables, 2000, "compare OLD NEW"),
)


def iter_rows(root: Path) -> Iterator[tuple[tuple[str, ...], bool]]:
    # On more cores, starting workers would count against one size and not the other.
    use_cores(1)
    with TemporaryDirectory() as scratch:
        for case in _CASES:
            yield measure_case(case, root, Path(scratch))


def measure_case(case: Case, root: Path, scratch: Path) -> tuple[tuple[str, ...], bool]:
    """By medians. A short run is noisy, so it is made more often, and a row that misses gets more rounds."""
    few, some, many = _FEWEST, case.count, 10 * case.count
    times: defaultdict[int, list[float]] = defaultdict(list)
    for _ in range(_MOST_ROUNDS):
        for count in (few, some, some, many, some, few):
            times[count].append(_run(case, case.make(root, count), scratch))
        small, large = (median(times[count]) - median(times[few]) for count in (some, many))
        if is_met := large <= MOST_GROWTH * small:
            break
    name = f"{case.count:,} {case.make.__name__.replace('_', ' ')}"
    return (name, f"`{case.line}`", f"{small:.2f} s", f"{large:.2f} s", f"{large / small:.1f} x"), is_met


def _run(case: Case, folder: Path, scratch: Path) -> float:
    snapshot = scratch / f"{folder.name}.json"
    if "SNAPSHOT" in case.line and not snapshot.exists():
        measure_time(run_equiv("snapshot", folder / "left", "-o", snapshot))
    paths = {"OLD": folder / "left", "NEW": folder / "right", "SNAPSHOT": snapshot}
    with TemporaryDirectory(dir=scratch) as output:
        paths["OUT"] = Path(output, "out")
        words = [paths.get(word, word) for word in case.line.split()]
        return measure_cpu(run_equiv(*words, status=case.status))
