"""The gates on one build, on real compiler output."""

import json
import re
import shutil
from dataclasses import FrozenInstanceError, replace
from importlib.resources import files

import jsonschema
import pytest

import equiv
from equiv.audit.check import Insides, check_build, parse_demands
from equiv.gpus import floors
from tests.support import CASES, GOLDEN, ROOT, run_equiv
from tests.support.made_up_builds import HOSTILE_NAMES, write_hostile_pair

SCHEMA = json.loads((files("equiv") / "schemas/check.json").read_text())
COMPRESSED = GOLDEN / "cuda-size-vs-none/left"
RAW = GOLDEN / "cuda-size-vs-none/right"
MIXED = GOLDEN / "tree-meson-embedded/left"


def check(path, *flags):
    outcome = run_equiv("check", GOLDEN / path, *flags, "--format", "json")
    return outcome.status, outcome.json


def gather(folder, **sources):
    for name, source in sources.items():
        shutil.copy(GOLDEN / source, folder / name)
    return folder


def check_edited(path, edit, compressed=False, targets=(), cuda_driver=None, rocm=None):
    """`edit` gives the images of each container, for builds that no golden case has."""
    build = equiv.scan(GOLDEN / path)
    containers = tuple(replace(each, images=tuple(edit(each))) for each in build.containers)
    demands = parse_demands(compressed, targets, cuda_driver, rocm)
    return check_build(replace(build, containers=containers), demands, Insides())


def with_outline(image, **fields):
    return replace(image, outline=image.outline._replace(**fields))


def test_the_result_is_frozen_and_true_when_it_passed():
    passed, failed = equiv.check(COMPRESSED, compressed=True), equiv.check(RAW, compressed=True)
    assert isinstance(passed, equiv.Check)
    assert (bool(passed), passed.passed, bool(failed), failed.passed) == (True, True, False, False)
    assert [(gate.name, gate.answer) for gate in failed.gates] == [("compressed", "failed")]
    with pytest.raises(FrozenInstanceError):
        failed.gates = ()


@pytest.mark.parametrize(
    ("path", "cure"),
    [
        ("cuda-size-vs-none/right", "in place of -no-compress"),
        ("hip-hsaco-on-off/right", "--offload-compress on the compile line"),
        ("hip-text-bundle/right", "--offload-compress on the compile line"),
        ("sycl-aot-nordc-compile-flag-only/left", "--offload-compress on the link line"),
        ("tree-cmake-separable/left/CMakeFiles/3.25.1/CompilerIdCUDA/tmp/CMakeCUDACompilerId.ptx", "fatbin"),
    ],
)
def test_each_raw_image_comes_with_its_cure(path, cure):
    status, report = check(path, "--compressed")
    assert status == 1
    assert report["raw"]
    assert all(cure in image["cure"] for image in report["raw"])
    screen = run_equiv("check", GOLDEN / path, "--compressed").out
    assert cure in screen
    assert report["raw"][0]["file"] in screen


def test_one_object_that_the_flag_missed_is_named(tmp_path):
    gather(tmp_path, a="cuda-module-id/left/local.o", b="cuda-module-id/right/local.o")
    status, report = check(tmp_path, "--compressed")
    assert (status, {image["file"] for image in report["raw"]}) == (1, {"b"})


@pytest.mark.parametrize(
    ("path", "reasons"),
    [
        ("sycl-per-kernel-mixed/left", ["SYCL image under 512 bytes", "unlinked device code"]),
        ("hip-rdc-internal-names/left", ["unlinked device code"]),
        ("cuda-lz4-shared-lib/left", []),
    ],
)
def test_what_no_flag_compresses_is_counted_apart(path, reasons):
    status, report = check(path, "--compressed")
    assert (status, report["raw"], list(report["exempt"])) == (0, [], reasons)


@pytest.mark.parametrize("path", ["omp-shared-two-vendors/left", "omp-intel-changed/left"])
def test_a_build_with_nothing_compressed_fails_even_if_no_flag_would_help(path):
    status, report = check(path, "--compressed")
    assert (status, report["raw"], list(report["exempt"])) == (1, [], ["OpenMP image"])


def test_stubs_alone_are_no_device_code():
    def empty(container):
        return [
            with_outline(image, empty=True, kernels=()) for image in container.images if image.kind == "cubin"
        ]

    result = check_edited(COMPRESSED, empty)
    assert (result.passed, [problem.code for problem in result.problems]) == (False, ["no-device-code"])


@pytest.mark.parametrize(
    ("path", "targets", "status"),
    [
        (MIXED, "sm_80,sm_90", 0),
        (MIXED, "sm_80 sm_90 compute_90 gfx90a gfx1100", 0),
        (MIXED, "80-real;90", 0),
        (MIXED, "8.0;9.0+PTX", 0),
        (MIXED, "SM80,90-virtual", 0),
        (MIXED, "gfx90a,gfx1100", 0),
        (MIXED, "sm_80", 1),
        (MIXED, "sm_80,sm_86,sm_90", 1),
        (MIXED, "sm_80,sm_90a", 1),
        (MIXED, "compute_80,sm_90", 1),
        (MIXED, "gfx90a:xnack-,gfx1100", 1),
        (MIXED, "sm_80,sm_90,spir64", 1),
        ("hip-hsaco-on-off/left", "gfx90a,gfx1036,gfx1201", 0),
        ("hip-hsaco-on-off/left", "gfx90a:xnack+,gfx1036,gfx1201", 0),
        ("hip-hsaco-on-off/left", "gfx90a:xnack-,gfx1036,gfx1201", 1),
        ("sycl-per-kernel-mixed/left", "spir64", 0),
        ("sycl-aot-fat-uid/left", "spir64", 1),
        ("sycl-aot-fat-uid/left", "spir64_gen,spir64-unknown-unknown", 0),
    ],
)
def test_targets_as_people_type_them(path, targets, status):
    assert check(path, "--targets", targets)[0] == status


def test_targets_name_the_file_at_fault_and_the_missing_backend(tmp_path):
    gather(
        tmp_path,
        good="tree-meson-embedded/left/blur.fatbin",
        short="cuda-jit-options/left/axpy.fatbin",
        wide="cuda-concat-vs-none/left/axpy.fatbin",
    )
    [gate] = equiv.check(tmp_path, targets="sm_80,sm_90,gfx90a").gates
    assert gate.details == (
        "there is no AMD code at all",
        "short: lacks sm_90",
        "wide: brings in sm_86, sm_90a, sm_100, sm_120f",
    )


def test_files_for_one_target_each_answer_together(tmp_path):
    run_equiv("extract", MIXED / "blur.fatbin", "-o", tmp_path)
    assert equiv.check(tmp_path, targets="sm_80,sm_90")
    assert not equiv.check(tmp_path, targets="sm_80,sm_86,sm_90")


def test_a_source_without_kernels_lacks_no_target():
    def empty(container):
        return [with_outline(image, empty=image.kind == "cubin", kernels=()) for image in container.images]

    assert check_edited(MIXED / "blur.fatbin", empty, targets=["sm_80", "sm_90"])


@pytest.mark.parametrize("targets", [["sm_90"], ["9.0+PTX"], ["sm_90", "compute_90"]])
def test_a_target_that_is_only_ptx_is_a_warning(targets):
    def drop(container):
        return [image for image in container.images if (image.kind, image.target) != ("cubin", "sm_90")]

    result = check_edited(MIXED / "blur.fatbin", drop, targets=["sm_80", *targets])
    assert (result.passed, [warning.code for warning in result.warnings]) == (True, ["only-ptx"])
    assert not check_edited(MIXED / "blur.fatbin", drop, targets=["sm_80", "compute_90"]).warnings


def test_one_source_of_a_library_that_lacks_a_target_is_a_warning():
    def drop(container):
        return container.images[: 1 if container.index else None]

    path = "hip-ccob-v1-shared/left"
    result = check_edited(path, drop, targets=["gfx906", "gfx1036"])
    assert (result.passed, [warning.code for warning in result.warnings]) == (True, ["partial-target"])
    assert not equiv.check(GOLDEN / path, targets=["gfx906", "gfx1036"]).warnings


@pytest.mark.parametrize(
    ("path", "flag", "statuses"),
    [
        ("cuda-concat-vs-none/left", "--cuda-driver", {"580": 1, "580.178.04": 1, "590": 2, "615": 0}),
        ("cuda-concat-vs-none/right", "--cuda-driver", {"575": 1, "580": 0, "r580": 0, "580.65.06": 0}),
        ("cuda-lz4-shared-lib/left", "--cuda-driver", {"520": 1, "525.60.11": 1, "525.60": 0, "525": 0}),
        ("hip-ccob-v1-shared/left", "--rocm", {"6.1": 1, "6.2.3": 1, "7": 2}),
        ("hip-ccob-v1-shared/right", "--rocm", {"5.2": 1, "5.3": 0, "6.1": 0}),
        ("hip-cuid-moves-text/left", "--rocm", {"6.1": 1, "6.2.0": 0, "6": 0}),
        ("hip-hsaco-on-off/left", "--rocm", {"6.3.3": 1, "6.4": 2, "7.0.1": 2, "7.0.2": 0, "10.0": 0}),
        ("hip-hsaco-on-off/right", "--rocm", {"6.1": 1, "6.2": 2, "6.3": 0}),
        ("samples/dynamic-lds.hsaco", "--rocm", {"5.7": 1, "6.0": 1, "6.1": 0}),
        ("hip-spirv/right", "--rocm", {"6.1": 1, "7.2": 0}),
        ("cuda-tile-ir/left", "--cuda-driver", {"575": 1, "615": 2}),
        ("hip-hsaco-on-off/right", "--cuda-driver", {"615": 2}),
        ("cuda-size-vs-none/right", "--rocm", {"7.2": 2}),
    ],
)
def test_loader_floors(path, flag, statuses):
    assert {version: check(path, flag, version)[0] for version in statuses} == statuses


@pytest.mark.parametrize(
    ("toolkit", "answers"),
    [
        ("12.8", {"545": "failed", "550.40": "failed", "550": "passed"}),
        ("12.6", {"535": "failed", "540.3": "not known", "540.4.0": "passed", "540": "passed"}),
        ("14.0", {"545": "failed", "999": "not known"}),
        ("", {"999": "not known"}),
    ],
)
def test_zstd_under_other_toolkits(toolkit, answers):
    def edit(container):
        return [with_outline(image, abi=toolkit) for image in container.images if image.kind == "cubin"]

    found = {driver: check_edited(COMPRESSED, edit, cuda_driver=driver).answer for driver in answers}
    assert found == answers


@pytest.mark.parametrize(
    ("side", "images", "answers"),
    [
        ("right", [("amdgpu", "gfx11-generic")], {"6.3": "failed", "6.4.0": "passed"}),
        ("left", [("amdgpu", "gfx11-generic")], {"6.3": "failed", "6.4.0": "failed", "7.1": "passed"}),
        ("right", [("spirv", "amdgcnspirv")], {"6.3": "failed", "6.4": "passed"}),
        ("left", [("spirv", "amdgcnspirv")], {"6.4.3": "failed", "7.1": "not known"}),
        ("right", [("amdgpu", "gfx1100"), ("spirv", "amdgcnspirv")], {"6.3": "passed"}),
    ],
)
def test_generic_targets_and_spirv(side, images, answers):
    def edit(container):
        return [replace(container.images[0], kind=kind, target=target) for kind, target in images]

    results = {rocm: check_edited(f"hip-hsaco-on-off/{side}", edit, rocm=rocm) for rocm in answers}
    assert {rocm: result.answer for rocm, result in results.items()} == answers
    if len(images) > 1:
        assert [warning.code for warning in results["6.3"].warnings] == ["spirv-too-new"]


def test_new_ptx_warns_beside_cubins_and_fails_alone():
    assert [warning.code for warning in equiv.check(RAW, cuda_driver=580).warnings] == ["ptx-too-new"]
    assert not equiv.check(RAW, cuda_driver=615).warnings

    def keep_ptx(container):
        return [image for image in container.images if image.kind == "ptx"]

    assert check_edited(RAW, keep_ptx, cuda_driver=580).answer == "failed"
    assert check_edited(RAW, keep_ptx, cuda_driver=615).answer == "passed"


@pytest.mark.parametrize(
    "flags",
    [
        ("--cuda-driver", "12.4"),
        ("--cuda-driver", ""),
        ("--rocm", "latest"),
        ("--rocm", "550"),
        ("--targets", "ampere"),
        ("--targets", ""),
    ],
)
def test_a_mistyped_demand_is_a_usage_error(flags):
    status, out, err = run_equiv("check", COMPRESSED, *flags)
    assert (status, out) == (2, "")
    assert "expected" in err or "takes a version" in err


@pytest.mark.parametrize("flags", [(), ("--compressed",), ("--targets", "sm_80"), ("--cuda-driver", "615")])
def test_nothing_and_damage_never_pass(tmp_path, flags):
    status, report = check(tmp_path, *flags)
    assert (status, [problem["code"] for problem in report["problems"]]) == (2, ["no-device-code"])
    whole = (COMPRESSED / "axpy.fatbin").read_bytes()
    (tmp_path / "whole").write_bytes(whole)
    (tmp_path / "cut").write_bytes(whole[:-100])
    status, report = check(tmp_path, *flags)
    assert (status, [problem["file"] for problem in report["problems"]]) == (2, ["cut"])
    assert "passed" not in [gate["answer"] for gate in report["gates"]]


def test_a_sealed_image_never_passes_unless_it_is_lto_ir():
    def seal(container):
        return [replace(container.images[0], seal="its flags are not known"), *container.images[1:]]

    result = check_edited(COMPRESSED, seal, compressed=True)
    assert (result.answer, [problem.code for problem in result.problems]) == ("not known", ["sealed"])
    assert equiv.check(GOLDEN / "samples/lto-13.4-compressed.fatbin", compressed=True)


def test_without_gates_it_says_what_it_found_and_what_it_did_not_ask():
    status, out, _ = run_equiv("check", RAW)
    assert status == 0
    assert "CUDA driver 580 and later" in out
    assert "nothing more was asked" in out


@pytest.mark.parametrize(
    "arguments",
    [(RAW, "--compressed"), (RAW, "--rocm", "6.2"), (RAW, "--rocm", "x"), (GOLDEN / "nowhere",)],
)
def test_the_stamp_stands_only_after_a_pass(tmp_path, arguments):
    stamp = tmp_path / "new/checked"
    assert run_equiv("check", COMPRESSED, "--compressed", "--stamp", stamp).status == 0
    assert list(stamp.parent.iterdir()) == [stamp]
    assert run_equiv("check", *arguments, "--stamp", stamp).status != 0
    assert list(stamp.parent.iterdir()) == []


def test_a_binary_is_not_taken_for_a_stamp(tmp_path):
    binary = gather(tmp_path, k="cuda-size-vs-none/left/axpy.fatbin") / "k"
    for path in (tmp_path, binary):
        assert run_equiv("check", path, "--stamp", binary).status == 2
    assert binary.read_bytes() == (COMPRESSED / "axpy.fatbin").read_bytes()


@pytest.mark.parametrize(
    "path",
    [MIXED, "cuda-concat-vs-none/left", "sycl-aot-nordc-compile-flag-only/left", "omp-two-checkouts/left"],
)
def test_a_snapshot_is_checked_like_its_build(tmp_path, path):
    run_equiv("snapshot", GOLDEN / path, "-o", tmp_path / "gpu.json")
    flags = ("--compressed", "--targets", "sm_80,gfx90a", "--cuda-driver", "580", "--rocm", "6.4")
    live, stored = (
        check(each, *flags)[1] | {"path": "", "skipped": []} for each in (path, tmp_path / "gpu.json")
    )
    assert stored == live


@pytest.mark.parametrize("case", list(CASES)[::6])
def test_json_follows_its_schema(case):
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    flags = ("--compressed", "--targets", "sm_80", "--cuda-driver", "580", "--rocm", "6.2", "--exclude", "x")
    _, report = check(f"{case}/right", *flags)
    jsonschema.Draft202012Validator(SCHEMA).validate(report)
    assert list(report) == list(SCHEMA["properties"])


@pytest.mark.parametrize("name", HOSTILE_NAMES)
def test_names_stay_text(tmp_path, name):
    left, _ = write_hostile_pair(tmp_path, name)
    status, out, err = run_equiv("check", left, "--compressed", "--targets", "sm_80")
    assert (status, err) == (2, "")
    assert all(line.isprintable() for line in out.split("\n"))


def test_the_manual_prints_the_floor_table():
    page = (ROOT / "docs/check.md").read_text(encoding="utf-8").replace("`", "")
    rows = [line for line in page.splitlines() if re.match(r"\| (CUDA driver|ROCm) \|", line)]

    def spell(version, others):
        words = {floors.EARLIER: "all older versions"}.get(version, f"{version} and {others}")
        return words if version else "not known"

    assert rows == [
        f"| {runtime} | {form} | {spell(loads, 'newer')} | {spell(fails, 'older')} |"
        for runtime, form, fails, loads, *_ in floors.FLOORS
        if form != floors.PERHAPS_DYNAMIC_LDS.form  # The page on snapshots has this one.
    ]
    assert dict(re.findall(r"(\d\.\d) \((\d{3})\)", page)) == floors.PTX_DRIVERS


def test_a_raw_container_and_a_listed_image_are_told_by_their_kernels():
    assert "fill<3>" in run_equiv("check", GOLDEN / "samples/libcopies.so", "--compressed").out
    plain, verbose = (
        run_equiv("list", GOLDEN / "samples/stir.fatbin", *flags).out for flags in ((), ("-v",))
    )
    assert (plain.count("heaviest"), verbose.count("heaviest(float*, int)")) == (0, 1)


def test_copies_of_an_exported_kernel_with_different_code_are_a_warning():
    result = equiv.check(GOLDEN / "samples/libcopies.so")
    [warning] = result.warnings
    assert (result.passed, warning.code) == (True, "kernel-clash")
    assert "copies of the kernel scale<5> with different code" in warning.message
