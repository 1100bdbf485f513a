"""What `compare` says beside its verdict."""

import shutil
from dataclasses import replace

import pytest

import equiv
from equiv.audit.storage import report_storage
from equiv.gpus import floors
from tests.support import GOLDEN, get_sides, run_equiv


def compare(left, right, *flags):
    outcome = run_equiv("compare", left, right, *flags, "--format", "json")
    return outcome.status, outcome.json


def edit(build, change):
    containers = (replace(each, images=tuple(map(change, each.images))) for each in build.containers)
    return replace(build, containers=tuple(containers))


def list_warnings(left, right):
    return [warning.message for warning in report_storage(left, right, None, ()).warnings]


@pytest.mark.parametrize("side", ["left", "right"])
def test_concat_is_identical_and_warns_on_either_side(side):
    sides = get_sides("cuda-concat-vs-none")
    status, report = compare(*(sides if side == "left" else reversed(sides)))
    [warning] = report["warnings"]
    assert (status, report["verdict"], warning["code"]) == (0, "identical", "floor-rises")
    assert warning["message"].startswith(f"{sides[0]} needs a newer CUDA driver than {sides[1]}: ")
    assert "615" in warning["message"]


def test_zstd_raises_the_floor_of_cuda_12_and_not_of_13():
    sides = [equiv.scan(side) for side in get_sides("cuda-size-vs-none")]
    assert list_warnings(*sides) == []
    older = (
        edit(side, lambda image: replace(image, outline=image.outline._replace(abi="12.8"))) for side in sides
    )
    assert list_warnings(*older) == [
        f"{sides[0].path} needs a newer CUDA driver than {sides[1].path}: it uses zstd in a fatbin, which "
        f"needs CUDA driver 550.54.14 or later. If it must run on 525.60.13, {floors.ZSTD.cure}."
    ]


def test_an_unknown_floor_on_both_sides_hides_no_rise():
    tile = equiv.scan(GOLDEN / "cuda-tile-ir/right").containers
    sides = (equiv.scan(side) for side in get_sides("cuda-concat-vs-none"))
    [warning] = list_warnings(*(replace(side, containers=side.containers + tile) for side in sides))
    assert "--concat" in warning


def test_a_floor_that_is_not_established_is_not_called_a_failure():
    build = equiv.scan(GOLDEN / "hip-hsaco-on-off/right")
    compressed = tuple(replace(each, format="ccob-v2") for each in build.containers)
    older = edit(
        replace(build, containers=compressed), lambda it: replace(it, outline=it.outline._replace(abi="4"))
    )
    [warning] = list_warnings(build, older)
    assert "may need a newer ROCm" in warning
    assert "which ROCm 6.2 is not known to load (6.3 and later can)" in warning


def test_no_kernels_is_a_warning():
    left, right = (equiv.scan(side) for side in get_sides("cuda-size-vs-none"))
    bare = edit(left, lambda image: replace(image, outline=image.outline._replace(kernels=())))
    assert list_warnings(bare, right) == [
        "left: device code was found, but no kernel: check that these are the right files"
    ]
    assert list_warnings(bare, bare) == [
        "both sides: device code was found, but no kernel: check that these are the right files"
    ]


@pytest.mark.parametrize(
    ("left", "right", "expected", "status", "words"),
    [
        ("left", "right", "left", 0, "the left is compressed and the right is not"),
        ("right", "left", "right", 0, "the right is compressed and the left is not"),
        ("left", "right", "right", 1, "swapped"),
        ("left", "left", "left", 1, "the right is compressed too"),
        ("right", "right", "left", 1, "images are raw"),
    ],
)
def test_expect_compressed(tmp_path, left, right, expected, status, words):
    case = GOLDEN / "cuda-size-vs-none"
    found, report = compare(
        case / left, shutil.copytree(case / right, tmp_path / "b"), "--expect-compressed", expected
    )
    [gate] = report["gates"]
    assert (found, report["verdict"], report["stored_alike"]) == (status, "identical", left == right)
    assert gate["name"] == "expect-compressed"
    assert words in gate["message"]


def test_swapped_sides_are_cured_by_the_flag_and_not_by_the_compiler():
    sides = get_sides("cuda-size-vs-none")
    [gate] = compare(*sides, "--expect-compressed", "right")[1]["gates"]
    [cure] = gate["details"]
    assert compare(*sides, *cure.removeprefix("cure: pass ").split())[0] == 0


def test_targets_catch_a_backend_that_both_sides_lack():
    sides = get_sides("hip-hsaco-on-off")
    assert equiv.assert_equivalent(*sides, targets="gfx90a,gfx1036,gfx1201", expect_compressed="left")
    with pytest.raises(AssertionError, match="there is no NVIDIA code at all"):
        equiv.assert_equivalent(*sides, targets="gfx90a,gfx1036,gfx1201,sm_80")
    with pytest.raises(AssertionError, match="--expect-compressed"):
        equiv.assert_equivalent(*sides, expect_compressed="right")


def test_targets_name_the_side_at_fault():
    [gate] = compare(*get_sides("cuda-missing-arch"), "--targets", "sm_80,sm_86,sm_90")[1]["gates"]
    assert gate["message"] == "left: missing: sm_86"


def test_no_gate_passes_on_what_was_not_read(tmp_path):
    left, right = get_sides("cuda-size-vs-none")
    right = shutil.copytree(right, tmp_path / "right")
    left = shutil.copytree(left, tmp_path / "left")
    (left / "cut").write_bytes((left / "axpy.fatbin").read_bytes()[:-100])
    status, report = compare(left, right, "--expect-compressed", "left")
    assert (status, report["gates"][0]["answer"]) == (2, "unknown")


def test_another_compression_level_is_not_stored_alike():
    build = equiv.scan(GOLDEN / "cuda-size-vs-none/left")

    def shrink(image):
        return replace(image, storage=image.storage._replace(stored_size=image.storage.stored_size - 8))

    def rename(image):
        return replace(shrink(image), content=f"other {image.content}")

    assert not report_storage(build, edit(build, shrink), None, ()).is_stored_alike
    assert report_storage(build, edit(build, rename), None, ()).is_stored_alike


def test_still_raw_holds_only_what_a_flag_could_compress():
    mixed, flag_only = (
        equiv.scan(GOLDEN / case / "left")
        for case in ("sycl-per-kernel-mixed", "sycl-aot-nordc-compile-flag-only")
    )
    found = report_storage(mixed, flag_only, None, ())
    assert found.left.compressed < found.left.images
    assert found.left.raw == ()
    assert {image.kind for image in found.right.raw} == {"spirv"}
