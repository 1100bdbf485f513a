"""The gates and the sizes on fresh builds, with the flags that people get wrong."""

import pytest

import equiv
from scripts.toolchains import CUDA_HOME, run
from tests.support import run_equiv

KERNELS = """
template <typename T> __global__ void fill(T *out) { out[threadIdx.x] = 7; }
template __global__ void fill(int *);
template __global__ void fill(unsigned *);
template __global__ void fill(double *);
"""
DYNAMIC_PARALLELISM = """
__global__ void child(int *out) { *out = 1; }
__global__ void parent(int *out) { child<<<1, 1>>>(out); }
"""
LINK = ("nvcc", "-shared", f"-L{CUDA_HOME}/lib")


def compile_cuda(folder, source, *flags, name="k"):
    (folder / f"{name}.cu").write_text(source)
    run("nvcc", "-arch=sm_80", "-Xcompiler=-fPIC", "-c", *flags, f"{name}.cu", cwd=folder)
    return folder / f"{name}.o"


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ((), 1),
        (("--compress-mode=balance",), 1),
        (("--compress-mode=size",), 0),
        (("--compress-mode=speed", "-Xfatbin=-compress-all"), 0),
    ],
)
def test_nvcc_modes(tmp_path, flags, status):
    found, out, _ = run_equiv("check", compile_cuda(tmp_path, KERNELS, *flags), "--compressed")
    assert (found, "add --compress-mode=size" in out) == (status, bool(status))


def test_a_link_stub_and_a_source_without_kernels_are_no_fault(tmp_path):
    flags = ("--compress-mode=size", "-gencode=arch=compute_90,code=sm_90")
    compile_cuda(tmp_path, KERNELS, *flags)
    compile_cuda(tmp_path, "int on_the_host() { return 1; }", *flags, name="host")
    run(*LINK, "k.o", "host.o", "-o", "libk.so", cwd=tmp_path)
    assert ("sm_75", "none") in {(image.target, image.codec) for image in equiv.scan(tmp_path).images}
    result = equiv.check(tmp_path, compressed=True, targets="sm_80,compute_80,sm_90")
    assert (result.passed, result.warnings) == (True, ())
    assert not equiv.check(tmp_path / "libk.so", targets="sm_75,sm_80,sm_90")


def test_the_device_runtime_brings_architectures_in(tmp_path):
    compile_cuda(tmp_path, DYNAMIC_PARALLELISM, "-rdc=true")
    run(*LINK, "-arch=sm_80", "k.o", "-lcudadevrt", "-o", "libk.so", cwd=tmp_path)
    [gate] = equiv.check(tmp_path, targets="sm_80").gates
    [detail] = gate.details
    assert detail.startswith("libk.so: brings in sm_75")


def test_icpx_needs_the_flag_on_the_link_line(sycl_builds, tmp_path):
    run("icpx", "-fsycl", "-O2", "-shared", sycl_builds.on / "scale.o", "-o", tmp_path / "libscale.so")
    status, out, _ = run_equiv("check", tmp_path, "--compressed")
    assert (status, "--offload-compress on the link line" in out) == (1, True)


@pytest.mark.parametrize(
    ("fixture", "targets"),
    [
        ("meson_builds", "sm_80,sm_120,compute_120,gfx90a,gfx1100"),
        ("cmake_builds", "80-real;90"),
        ("sycl_builds", "spir64"),
    ],
)
def test_whole_build_folders(request, fixture, targets):
    builds = request.getfixturevalue(fixture)
    equiv.assert_equivalent(builds.on, builds.off, expect_compressed="left", targets=targets)
    assert not equiv.check(builds.off, compressed=True)


def test_concat_does_not_load_on_driver_580(cmake_builds):
    statuses = [run_equiv("check", side, "--cuda-driver", "580").status for side in cmake_builds[:2]]
    assert statuses == [1, 0]


def test_size_finds_the_family_and_its_twins(tmp_path):
    [build] = run_equiv("size", compile_cuda(tmp_path, KERNELS), "--format", "json").json["builds"]
    assert (build["by_family"][0]["name"], build["by_family"][0]["count"]) == ("fill<>", 3)
    assert [twins["symbols"] for twins in build["identical_kernels"]] == [
        ["_Z4fillIiEvPT_", "_Z4fillIjEvPT_"]
    ]


@pytest.mark.parametrize(
    ("linkage", "codes"), [("template <int N>", ["kernel-clash"]), ("template <int N> static", [])]
)
def test_one_exported_name_with_different_code_is_a_warning(tmp_path, linkage, codes):
    source = linkage + " __global__ void put(int *out) { *out = VALUE; }\nvoid RUN() { put<1><<<1, 1>>>(0); }"
    for name, value in (("one", 1), ("two", 2), ("same", 1)):
        compile_cuda(tmp_path, source, f"-DVALUE={value}", f"-DRUN={name}", name=name)
    for other, expected in (("two", codes), ("same", [])):
        run(*LINK, "one.o", f"{other}.o", "-o", "libk.so", cwd=tmp_path)
        result = equiv.check(tmp_path / "libk.so")
        assert (result.passed, [warning.code for warning in result.warnings]) == (True, expected)


def test_a_recursive_kernel_meets_no_limit_on_its_stack(tmp_path):
    source = """
    __device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) * fib(n - 2); }
    __global__ void recurse(int *out) { *out = fib(*out); }
    """
    built = compile_cuda(tmp_path, source, "-G")
    assert equiv.check(built, at_most="registers=255")
    assert equiv.check(built, at_most="stack=1M").answer == "not known"


def test_a_device_link_is_no_copy_of_its_input(tmp_path):
    compile_cuda(tmp_path, "__device__ int f(int x) { return x * 3; }", "-rdc=true", name="f")
    source = """
    __device__ int f(int);
    __global__ void k(int *p) { *p = f(*p); }
    void run() { k<<<1, 1>>>(0); }
    """
    compile_cuda(tmp_path, source, "-rdc=true")
    run(*LINK, "-arch=sm_80", "-Xcompiler=-fPIC", "k.o", "f.o", "-o", "libk.so", cwd=tmp_path)
    result = equiv.check(tmp_path / "libk.so", gpus="A100,H100")
    assert (result.passed, result.warnings) == (True, ())
    assert [(row.name, row.copies) for row in equiv.kernels(tmp_path / "libk.so")] == [("k(int*)", 1)]
