"""Which GPUs run a build."""

import shutil

import jsonschema
import pytest

import equiv
from equiv.audit.gpus import parse_gpus
from equiv.binary import elf
from equiv.gpus.names import find_gpu, iter_products
from scripts.samples.containers import (
    make_bundle,
    make_fatbin,
    make_fatbin_entry,
    make_kpack,
    make_kpack_stub,
)
from tests.support import GOLDEN, run_equiv
from tests.support.gpus import SCHEMA, ask

CUBIN = (GOLDEN / "samples/times-3-32-bit.cubin").read_bytes()
CODE_OBJECT = (GOLDEN / "samples/score-stripped.co").read_bytes()
MACHINES = {"gfx906": 0x2F, "gfx90a": 0x3F, "gfx942": 0x4C, "gfx1100": 0x41}
MACHINES |= {"gfx9-generic": 0x51, "gfx11-generic": 0x54}
FEATURE_FLAGS = {"xnack-": 0x200, "xnack+": 0x300, "sramecc+": 0xC00}
SUFFIX_FLAGS = {"a": 1 << 20, "f": 1 << 21}


def write_fatbin(path, names, kernels=("k",), version="8.0"):
    """`names` are such as `sm_90a compute_80`."""
    ptx = f".version {version}\n.target sm_50\n.address_size 64\n"
    ptx += "".join(f".visible .entry {kernel}()\n{{\nret;\n}}\n" for kernel in kernels)
    entries = b""
    for name in names.split():
        kind, _, number = name.partition("_")
        fields = {"architecture": int(number.rstrip("af")), "flags": 0x11 | SUFFIX_FLAGS.get(number[-1], 0)}
        payload = CUBIN if kind == "sm" else ptx.encode() + b"\0"
        entries += make_fatbin_entry(payload, kind=2 if kind == "sm" else 1, **fields)
    path.write_bytes(make_fatbin(entries))
    return path


def make_code_object(target):
    """With the processor and the features of that target in its header."""
    processor, *features = target.split(":")
    e_flags = MACHINES[processor] + sum(FEATURE_FLAGS[feature] for feature in features)
    place = elf.HEADER.locate("e_flags")
    return CODE_OBJECT[: place.start] + e_flags.to_bytes(4, "little") + CODE_OBJECT[place.stop :]


def write_kpack(path, keys, arches):
    """`keys` map each to its targets."""
    blobs = {(key, it): make_code_object(it) for key, targets in keys.items() for it in targets.split()}
    path.write_bytes(make_kpack("none", blobs, lambda table: table.update(gfx_arches=arches.split())))


def write_bundle(path, targets, prefix="hipv4-amdgcn-amd-amdhsa--"):
    path.write_bytes(make_bundle(*((prefix + it, make_code_object(it)) for it in targets.split())))
    return path


@pytest.mark.parametrize(
    ("images", "answers"),
    [
        ("sm_80 sm_86", {"7.5": "failed", "8.0": "sm_80", "8.7": "failed", "8.9": "sm_86", "9.0": "failed"}),
        ("sm_87", {"Orin": "sm_87", "8.9": "failed"}),
        ("sm_80", {"8.8": "unknown"}),
        ("sm_90 sm_90a", {"H100": "sm_90a"}),
        ("sm_100a", {"B200": "sm_100a", "B300": "failed"}),
        ("sm_100f", {"B300": "sm_100f", "10.1": "failed", "Thor": "failed", "RTX 5090": "failed"}),
        ("sm_101", {"10.1": "sm_101", "Thor": "unknown", "B300": "failed"}),
        ("compute_101a", {"Thor": "jit sm_101a", "B300": "failed"}),
        ("compute_90a sm_90", {"H100": "sm_90", "B200": "failed"}),
        (
            "compute_80 compute_100",
            {"T4": "failed", "Orin": "jit sm_80", "H100": "jit sm_80", "12.0": "jit sm_100"},
        ),
        ("compute_120f", {"DGX Spark": "jit sm_120f"}),
        ("compute_100f", {"B300": "jit sm_100f", "12.0": "failed", "MI300X": "failed"}),
    ],
)
def test_what_an_nvidia_gpu_runs(tmp_path, images, answers):
    path = write_fatbin(tmp_path / "k.fatbin", images)
    assert {gpu: ask(path, gpu) for gpu in answers} == answers


@pytest.mark.parametrize(
    ("images", "answers"),
    [
        ("gfx1100", {"RX 7900 XTX": "gfx1100", "gfx1101": "failed", "A100": "failed"}),
        ("gfx11-generic gfx1100", {"gfx1100": "gfx1100", "Strix Halo": "gfx11-generic", "gfx1200": "failed"}),
        ("gfx9-generic", {"MI50": "gfx9-generic", "MI100": "failed", "MI250X": "failed"}),
        ("gfx90a:xnack+", {"MI210": "unknown", "gfx90a:xnack+": "gfx90a:xnack+", "gfx90a:xnack-": "failed"}),
        ("gfx90a:xnack+ gfx90a:xnack-", {"MI210": "gfx90a:xnack-", "gfx90a:xnack+": "gfx90a:xnack+"}),
        ("gfx906:sramecc+ gfx942:sramecc+", {"MI50": "unknown", "MI300X": "gfx942:sramecc+"}),
    ],
)
def test_what_an_amd_gpu_runs(tmp_path, images, answers):
    path = write_bundle(tmp_path / "k.hsaco", images)
    assert {gpu: ask(path, gpu) for gpu in answers} == answers


def test_spirv_serves_any_amd_gpu_if_the_runtime_knows_it():
    path = GOLDEN / "hip-spirv/right"
    assert [ask(path, "MI100"), ask(path, "MI100", "--rocm", "6.3")] == ["jit amdgcnspirv", "failed"]


def test_rocm_6_4_takes_the_first_entry_that_fits(tmp_path):
    path = write_bundle(tmp_path / "k.hsaco", "gfx11-generic gfx1100")
    answers = {"6.3": "gfx1100", "6.4": "gfx11-generic", "7.0": "gfx1100"}
    assert {rocm: ask(path, "gfx1100", "--rocm", rocm) for rocm in answers} == answers


def test_an_id_with_one_dash_serves_nothing(tmp_path):
    path = write_bundle(tmp_path / "k.hsaco", "gfx1100", prefix="hipv4-amdgcn-amd-amdhsa-")
    assert ask(path, "gfx1100") == "failed"
    assert not equiv.check(path, rocm="7.2")


def test_ptx_that_the_driver_cannot_compile_does_not_count(tmp_path):
    path = write_fatbin(tmp_path / "k.fatbin", "compute_80", version="8.7")
    assert [ask(path, "H100", "--cuda-driver", driver) for driver in ("565", "570")] == [
        "failed",
        "jit sm_80",
    ]


def test_all_the_ptx_that_is_too_new_is_one_warning(tmp_path):
    for version in ("8.0", "8.4", "8.7", "9.0"):
        write_fatbin(tmp_path / version, "compute_80", version=version)
    [warning] = equiv.check(tmp_path, cuda_driver=535).warnings
    assert "holds PTX 8.4, PTX 8.7, and PTX 9.0, which needs CUDA driver 580" in warning.message


def test_the_driver_does_not_fall_back_from_ptx_that_is_too_new(tmp_path):
    """Driver 580 on an H100 refuses this fatbin with error 222."""
    old = write_fatbin(tmp_path / "old", "compute_75").read_bytes()[16:]
    new = write_fatbin(tmp_path / "new", "compute_86", version="9.4").read_bytes()[16:]
    (tmp_path / "k.fatbin").write_bytes(make_fatbin(old + new))
    answers = [ask(tmp_path / "k.fatbin", gpu, "--cuda-driver", "580") for gpu in ("H100", "A100")]
    assert answers == ["failed", "jit sm_75"]


def test_every_fatbin_must_serve_and_accept_excuses(tmp_path):
    write_fatbin(tmp_path / "a.fatbin", "compute_80", ["add"])
    write_fatbin(tmp_path / "b.fatbin", "compute_90a", ["hopper_one", "hopper_two"])
    status, out, _ = run_equiv("check", tmp_path, "--gpus", "A100,H100")
    assert status == 1
    assert "does not run on A100; runs on H100\n" in out
    assert "cannot run 2 kernels because there is code only for compute_90a PTX" in out
    assert "hopper_two: fails on A100 (in b.fatbin)" in out
    assert "to accept    --accept " in out
    assert "to accept" not in run_equiv("check", tmp_path, "--gpus", "T4").out
    assert not equiv.check(tmp_path, gpus="A100", accept="hopper_one")
    assert not equiv.check(tmp_path, gpus="T4", accept="*")
    assert equiv.check(tmp_path, gpus="A100", kernel="add")
    result = equiv.check(tmp_path, gpus=["A100"], accept=["hopper_*", "add"])
    assert (result.passed, [warning.code for warning in result.warnings]) == (True, ["idle-accept"])


def test_an_image_that_is_chosen_and_lacks_the_kernels_does_not_serve(tmp_path):
    old = write_fatbin(tmp_path / "old", "compute_80", []).read_bytes()[16:]
    new = write_fatbin(tmp_path / "new", "compute_90", ["k"]).read_bytes()[16:]
    (tmp_path / "k.fatbin").write_bytes(make_fatbin(old + new))
    assert [ask(tmp_path / "k.fatbin", gpu) for gpu in ("A100", "H100")] == ["failed", "jit sm_90"]


def test_files_for_one_target_each_answer_together(tmp_path):
    write_fatbin(tmp_path / "k.sm_80.fatbin", "compute_80", ["k"])
    write_fatbin(tmp_path / "k.sm_90.fatbin", "compute_90", ["k", "late"])
    result = equiv.check(tmp_path, gpus="A100,A10,L4,H100")
    assert (result.passed, [warning.code for warning in result.warnings]) == (True, ["partial-gpu"])
    assert "the kernel late on A100, A10, L4." in result.warnings[0].message
    assert not equiv.check(tmp_path, gpus="T4")
    assert not equiv.check(tmp_path, gpus="A100", kernel="late")


def test_kpack_archives_answer_together_for_each_key(tmp_path):
    for target, keys in (("gfx90a", ["a.so#0"]), ("gfx942", ["a.so#0", "a.so#1"])):
        write_kpack(tmp_path / f"{target}.kpack", dict.fromkeys(keys, target), target)
    assert [ask(tmp_path, gpu) for gpu in ("MI300X", "MI250X")] == ["gfx942", "failed"]


@pytest.mark.parametrize(
    ("paths", "archives", "expected"),
    [
        (["all"], {"all": ("gfx90a gfx942", "gfx90a")}, "failed"),
        (["k_@GFXARCH@"], {"k_gfx942": ("gfx942", "gfx942")}, "gfx942"),
        (["k_@GFXARCH@"], {"k_gfx90a": ("gfx90a gfx942", "gfx90a gfx942")}, "failed"),
        (["one", "two"], {"one": ("gfx90a", "gfx90a gfx942"), "two": ("gfx942", "gfx942")}, "unknown"),
        (["two", "one"], {"one": ("gfx90a", "gfx90a gfx942"), "two": ("gfx942", "gfx942")}, "gfx942"),
        (["one", "two"], {"one": ("gfx90a", "gfx90a gfx942:xnack-"), "two": ("gfx942", "gfx942")}, "gfx942"),
    ],
)
def test_kpack_code_counts_only_where_the_runtime_looks(tmp_path, paths, archives, expected):
    (tmp_path / "a.so").write_bytes(make_kpack_stub(paths))
    for name, (targets, arches) in archives.items():
        write_kpack(tmp_path / name, {"lib/a.so#0": targets}, arches)
    assert ask(tmp_path, "MI300X") == expected


def test_kpack_has_no_spirv_fallback(tmp_path):
    [spirv] = (it for it in equiv.scan(GOLDEN / "hip-spirv/right").images if it.target == "amdgcnspirv")
    run_equiv("extract", GOLDEN / "hip-spirv/right", "-o", tmp_path / "images")
    blobs = {("a.so#0", spirv.target): next((tmp_path / "images").glob("*.spv")).read_bytes()}
    archive = make_kpack("none", blobs, lambda table: table.update(gfx_arches=[spirv.target]))
    (tmp_path / "k.kpack").write_bytes(archive)
    assert ask(tmp_path / "k.kpack", "MI300X") == "failed"


@pytest.mark.parametrize(
    ("header", "expected"), [("gfx942", "failed"), ("gfx90a:xnack+", "unknown"), ("gfx90a", "gfx90a")]
)
def test_the_loader_goes_by_the_header_and_a_snapshot_knows_it(tmp_path, header, expected):
    path = tmp_path / "k.hsaco"
    path.write_bytes(make_bundle(("hipv4-amdgcn-amd-amdhsa--gfx90a", make_code_object(header))))
    run_equiv("snapshot", path, "-o", tmp_path / "k.json")
    assert [ask(path, "MI250X"), ask(tmp_path / "k.json", "MI250X")] == [expected] * 2
    assert ask(path, "MI300X") == "failed"


def test_the_driver_must_know_the_gpu(tmp_path):
    path = write_fatbin(tmp_path / "k.fatbin", "compute_70", version="7.0")
    asked = {"H100": ("515", "520"), "B200": ("550", "570"), "V100": ("590", "580")}
    for gpu, drivers in asked.items():
        assert [ask(path, gpu, "--cuda-driver", each) for each in drivers] == ["failed", "jit sm_70"]
    assert ask(path, "B300", "--cuda-driver", "575") == "unknown"
    path = write_bundle(tmp_path / "k.hsaco", "gfx942")
    assert (
        "ROCm 5.6 is older than this GPU" in run_equiv("check", path, "--gpus", "MI300X", "--rocm", "5.6").out
    )


@pytest.mark.parametrize(
    ("version", "gpu", "cure"),
    [
        ("9.0", "V100", "cure: build for V100 (sm_70) with CUDA 12.9 or older"),
        ("8.8", "V100", "cure: also build with -gencode=arch=compute_70,code=sm_70"),
        ("8.7", "B300", "cure: build for B300 (sm_103) with a compiler that knows sm_103, since CUDA 12.8"),
    ],
)
def test_the_cure_is_one_that_the_toolkit_takes(tmp_path, version, gpu, cure):
    path = write_fatbin(tmp_path / "k.fatbin", "compute_90a", version=version)
    [gate] = equiv.check(path, gpus=gpu).gates
    [found] = (line for line in gate.details if line.startswith("cure"))
    assert found.startswith(cure)


def test_a_cubin_cures_ptx_that_is_too_new_for_the_driver(tmp_path):
    path = write_fatbin(tmp_path / "k.fatbin", "compute_80", version="9.4")
    ran = run_equiv("check", path, "--gpus", "H100", "--cuda-driver", "580")
    assert "cure: also build with -gencode=arch=compute_90,code=sm_90" in ran.out
    write_fatbin(path, "compute_80 sm_90", version="9.4")
    assert ask(path, "H100", "--cuda-driver", "580") == "sm_90"


@pytest.mark.parametrize("names", ["compute_80", "compute_90a"])
def test_no_cubin_is_advised_that_the_driver_would_refuse(tmp_path, names):
    path = write_fatbin(tmp_path / "k.fatbin", names, version="9.4")
    ran = run_equiv("check", path, "--gpus", "L4", "--cuda-driver", "535")
    assert "build for L4 (sm_89) with CUDA 12, since driver 535 loads no cubin from CUDA 13.4" in ran.out
    assert "-gencode" not in ran.out
    write_fatbin(path, "compute_80", version="8.2")
    assert ask(path, "L4", "--cuda-driver", "535") == "jit sm_80"


def test_a_failing_kernel_is_placed_in_its_own_file(tmp_path):
    for kernel in ("route", "scale"):
        write_fatbin(tmp_path / f"{kernel}.sm_80.fatbin", "compute_80", [kernel])
    findings = run_equiv("check", tmp_path, "--gpus", "T4", "--format", "json").json["findings"]
    assert [(it["kernel"], it["files"]) for it in findings] == [
        ("route", ["route.sm_80.fatbin"]),
        ("scale", ["scale.sm_80.fatbin"]),
    ]


def test_relocatable_ptx_is_linked_again_at_load():
    app = GOLDEN / "cuda-rdc-executable/left/app"
    assert [ask(app, gpu) for gpu in ("A10", "H100", "A100")] == ["sm_86", "jit sm_86", "failed"]


def test_input_for_a_linker_runs_nowhere():
    assert ask(GOLDEN / "samples/lto-13.4-raw.fatbin", "A100") == "failed"


def test_damage_never_passes(tmp_path):
    whole = shutil.copy(GOLDEN / "samples/stir.fatbin", tmp_path / "whole")
    (tmp_path / "cut").write_bytes(whole.read_bytes()[:-100])
    assert equiv.check(tmp_path, gpus="A100").gates[0].answer == "not known"


@pytest.mark.parametrize(
    ("typed", "targets"),
    [
        ("NVIDIA GeForce RTX 4090, rtx4090,4090", ["sm_89"]),
        ("NVIDIA A100-SXM4-80GB;Tesla V100-PCIE-16GB;NVIDIA H100 80GB HBM3", ["sm_80", "sm_70", "sm_90"]),
        ("AMD Instinct MI300X,mi 250x,AMD Radeon RX 7900 XTX,7900xtx", ["gfx942", "gfx90a", "gfx1100"]),
        (
            "Quadro RTX 6000,RTX A6000,RTX 6000 Ada Generation,RTX PRO 6000 Blackwell",
            ["sm_75", "sm_86", "sm_89", "sm_120"],
        ),
        ("8.0 9.0a SM_120 GFX1100", ["sm_80", "sm_90", "sm_120", "gfx1100"]),
        ("Jetson Nano,orin nano,gb200", ["sm_53", "sm_87", "sm_100"]),
        (
            "NVIDIA H20-3e,NVIDIA B300 SXM6 AC,Orin (nvgpu),NVIDIA Thor",
            ["sm_90", "sm_103", "sm_87", "sm_110"],
        ),
        ("NVIDIA A100-SXM4-40GB MIG 1g.5gb+me,NVIDIA GH200 144G HBM3e", ["sm_80", "sm_90"]),
        ("GRID V100DX-16Q,NVIDIA H100XM-1-10CME,NVIDIA A10-24Q", ["sm_70", "sm_90", "sm_86"]),
        ("GRID RTX6000P-4Q,NVIDIA RTX6000-Ada-4Q,NVIDIA RTX 6000D-84Q", ["sm_75", "sm_89", "sm_120"]),
        ("GeForce RTX 2070 Super with Max-Q Design,GeForce RTX 2050", ["sm_75", "sm_86"]),
        ("GeForce RTX 3050 6GB Laptop GPU,GeForce RTX 3050 A Laptop GPU", ["sm_86", "sm_89"]),
        ("GeForce GTX TITAN X,NVIDIA TITAN X (Pascal)", ["sm_52", "sm_61"]),
        ("AMD Instinct MI300X VF,MI350,AMD Instinct MI250X / MI250", ["gfx942", "gfx950", "gfx90a"]),
        ("RX 6800,RX 6800M,RX 6800S", ["gfx1030", "gfx1031", "gfx1032"]),
        ("Navi 31 [Radeon RX 7900 XT/7900 XTX],GPU[0]\t: Card Series: \tMI100", ["gfx1100", "gfx908"]),
        ("name\nTesla T4\r\nNVIDIA L4\nNVIDIA L4\n", ["sm_75", "sm_89"]),
        ("GPU 0: NVIDIA A30 (UUID: GPU-5d)\n  MIG 1g.6gb      Device  0: (UUID: MIG-c7)", ["sm_80"]),
        ("H100 (sm_90),MI210 (gfx90a:xnack+)", ["sm_90", "gfx90a:xnack+"]),
        ("H100 Orin A100", ["sm_90", "sm_87", "sm_80"]),
    ],
)
def test_names_as_people_type_them(typed, targets):
    assert [gpu.target for gpu in parse_gpus([typed])] == targets


def test_each_product_is_found_by_its_own_name():
    for gpu in iter_products():
        assert (find_gpu(gpu.name), find_gpu(str(gpu)), find_gpu(gpu.target).target) == (gpu, gpu, gpu.target)


@pytest.mark.parametrize(
    "typed",
    [
        *("A100 H1000", "H100 Orrin", "H100 Strix Halo", "A100-H100", "A100/H100", "H100 (sm_80)"),
        *("RTX A6000 Ada", "RTX A6000 Blackwell", "RX 6750 GRE 10GB", "RX 6950M", "Titan X"),
    ],
)
def test_a_suffix_hides_no_other_gpu(typed):
    assert find_gpu(typed) is None


def test_a_suggestion_keeps_the_number_and_tells_the_architecture():
    with pytest.raises(equiv.EquivError, match=r"Ada \(sm_89\) or .*Quadro RTX 6000 \(sm_75\)"):
        parse_gpus(["RTX 6000"])
    for typed in ("RTX 2040", "RTX 5095", "MI430X"):
        with pytest.raises(equiv.EquivError, match=f"know '{typed}'. It takes"):
            parse_gpus([typed])


@pytest.mark.parametrize(
    ("typed", "near"),
    [("RTX 4900", "RTX 4090"), ("RTX 6000", "RTX 6000 Ada"), ("sm_99", "sm_90"), ("", "A100")],
)
def test_an_unknown_gpu_is_a_usage_error(typed, near):
    status, out, err = run_equiv("check", GOLDEN / "samples/stir.fatbin", "--gpus", typed)
    assert (status, out, near in err) == (2, "", True)
    report = run_equiv("check", GOLDEN / "samples/stir.fatbin", "--gpus", typed, "--format", "json").json
    jsonschema.validate(report, SCHEMA)
    assert (report["passed"], near in report["gates"][0]["message"]) == (False, True)


def test_a_file_that_may_not_load_leaves_its_kernels_not_known(tmp_path):
    write_fatbin(tmp_path / "other.sm_80.fatbin", "compute_80", ["other"])
    write_fatbin(tmp_path / "k.sm_80.fatbin", "sm_80")
    assert [ask(tmp_path, "A100"), ask(tmp_path, "8.8")] == ["sm_80 jit sm_80", "unknown"]
