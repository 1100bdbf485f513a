"""A snapshot under version control: what an edit to the build does to its lines, and what a merge does."""

import difflib
import hashlib
import os
import subprocess
import sys

import pytest

from equiv import api, snapshot
from equiv.errors import ContentError
from equiv.model import (
    Build,
    Codec,
    Container,
    Form,
    Image,
    Link,
    Member,
    Outline,
    Owner,
    Problem,
    Role,
    Selection,
    Storage,
)
from tests.support import GOLDEN, get_sides

TARGETS = ("sm_80", "sm_90", "sm_100")
SOURCES = [
    {"add": 20, "scale": 24, "fill": 8, "scan": 40},
    {"gemm": 128, "gemv": 48, "fill": 8},
    {"sort": 64, "merge": 56, "fill": 8, "scan": 44},
]
"""The registers of each kernel of each source file. All have `fill`, and two a variant of `scan`."""


def digest(*values):
    return hashlib.sha256(repr(values).encode()).hexdigest()


def make_build(sources, **notes):
    """One library, with a container for each source file."""
    containers, forms = [], {}
    for index, kernels in enumerate(sources):
        images = []
        for target in TARGETS:
            members = {
                Owner(Role.KERNEL, name): Member(
                    name, digest(name, registers, target)[:16], "", "", 99, (("registers", registers),)
                )
                for name, registers in sorted(kernels.items())
            }
            content = digest(members, target)
            image = Image(
                *("libk.so", index, "cubin", target, Storage(Codec.ZSTD, sum(kernels.values()))),
                size=1000,
                sha256=content,
                content=content,
                outline=Outline(tuple(sorted(kernels))),
            )
            images.append(image)
            forms[image.identity] = Form(2, digest(content), members, {}, {}, {})
        containers.append(Container("libk.so", index, "fatbin", None, 500, tuple(images)))
    return Build("", tuple(containers), is_snapshot=True, **notes), forms


def write(sources, **notes):
    return snapshot.write(*make_build(sources, **notes)).decode()


def change(index, sources=SOURCES, **kernels):
    return [each | kernels if at == index else each for at, each in enumerate(sources)]


def list_changes(old, new):
    """A comma that a new neighbour brings is no change."""
    lines = ([line.rstrip(",") for line in text.splitlines()] for text in (old, new))
    return [line for line in difflib.unified_diff(*lines, n=0) if line[0] in "+-"][2:]


def test_each_name_stands_once():
    text = write(SOURCES)
    assert {text.count(f'"{name}"') for source in SOURCES for name in source} == {1}
    assert snapshot.read("", text.encode()) == make_build(SOURCES)


def test_an_edit_changes_the_rows_beside_its_name_and_the_lines_of_its_images():
    old, new = write(SOURCES), write(change(1, gemm=168))
    added = [line for line in list_changes(old, new) if line[0] == "+"]
    assert len(added) == 2 * len(TARGETS) + len(["container", "checksum"])
    shown = "\n".join(difflib.unified_diff(old.splitlines(), new.splitlines(), n=2))
    before, after = shown.split('"gemm": ')
    assert '"columns": ["registers",' in after
    assert all(f'-  "{each}":[128,' in after and f'+  "{each}":[168,' in after for each in TARGETS)
    assert "[128," not in before


def test_a_real_edit_leaves_the_other_kernel_alone():
    old, new = (api.take_snapshot(side, None).content.decode() for side in get_sides("cuda-stack-frame"))
    other = old[old.index('"other"') : old.index('"pick"')]
    assert ("sm_" in other, other in new, old == new) == (True, True, False)


@pytest.mark.parametrize("index", range(len(SOURCES) + 1))
def test_a_new_source_file_changes_no_line(index):
    sources = [*SOURCES[:index], {"fft": 72, "fill": 8}, *SOURCES[index:]]
    removed = [line for line in list_changes(write(SOURCES), write(sources)) if line[0] == "-"]
    assert removed == []


@pytest.mark.parametrize("name", [f"new{number}" for number in range(12)])
def test_a_new_kernel_changes_no_row_of_another(name):
    changes = list_changes(write(SOURCES), write(change(0, **{name: 33})))
    assert [line.partition(":")[2][:4] for line in changes if ',99,"' in line] == ["[33,"] * len(TARGETS)


NOTES = {
    "problems": (Problem("damaged", "a.o", "it is cut"), Problem("damaged", "b.o", "it is cut")),
    "selections": (Selection(exclude=("t",)), Selection(exclude=("u",))),
    "links": (Link("a.so", "libk.so"), Link("b.so", "libk.so")),
    "host_files": frozenset({"liba.so", "libb.so"}),
}


@pytest.mark.parametrize("length", [1, 2, 3, 6])
@pytest.mark.parametrize("copies", [0, 2], ids=["lost", "doubled"])
def test_no_lines_can_be_lost_or_doubled(copies, length):
    lines = write([*SOURCES, SOURCES[0]], **NOTES).splitlines()
    for start in range(len(lines) - length + 1):
        end = start + length
        with pytest.raises(ContentError):
            snapshot.read("", "\n".join(lines[:start] + lines[start:end] * copies + lines[end:]).encode())


def merge(ours, theirs, settle):
    """As git does for edits that add no line. `settle` gives the lines that stand for a conflict."""
    merged = []
    for base, *sides in zip(*(write(each).splitlines(True) for each in (SOURCES, ours, theirs)), strict=True):
        changed = [line for line in sides if line != base] or [base]
        merged += settle(changed) if len(changed) > 1 else changed
    return "".join(merged)


def test_two_branches_that_edit_different_source_files_merge_into_the_snapshot_of_both():
    merged = merge(change(0, add=30), change(2, sort=96), pytest.fail)
    assert merged == write(change(2, change(0, add=30), sort=96))


@pytest.mark.parametrize("kept", [slice(0, 1), slice(1, 2), slice(0, 2)], ids=["ours", "theirs", "both"])
def test_two_branches_that_edit_one_source_file_are_a_problem_however_they_are_merged(kept):
    merged = merge(change(1, gemm=168), change(1, gemv=50), lambda sides: sides[kept])
    with pytest.raises(ContentError):
        snapshot.read("", merged.encode())


def test_its_bytes_depend_on_no_hash_seed_and_no_spelling_of_the_path():
    spellings = (GOLDEN / "tree-meson-stale-so/left", "left", "./left/", "../tree-meson-stale-so/left/.")
    written = {
        subprocess.run(
            [sys.executable, "-m", "equiv", "snapshot", path, "-o", "-", "--jobs", str(number)],
            cwd=GOLDEN / "tree-meson-stale-so",
            env=os.environ | {"PYTHONHASHSEED": str(number)},
            capture_output=True,
            check=True,
        ).stdout
        for number, path in enumerate(spellings, 1)
    }
    assert len(written) == 1


def test_gzip_holds_no_name_and_no_time(tmp_path):
    api.take_snapshot(get_sides("cuda-stack-frame")[0], baseline := tmp_path / "gpu.json.gz")
    flags_and_time = baseline.read_bytes()[3:8]
    assert flags_and_time == bytes(5)
