"""Changes that leave every instruction and every shown figure of a kernel as it was."""

import shlex

import pytest

import equiv
from scripts.toolchains import run
from tests.support import GOLDEN, run_equiv
from tests.support.kernel_builds import list_warnings

HIP = f"clang++ -x hip -O2 -nogpulib -nogpuinc --offload-arch=gfx90a -include {GOLDEN / 'src/hip/mini.h'}"
CONSTANTS = "__constant__ float A, B; __global__ void k(float *p) { *p = *p * A + B; }"
ALIAS = """extern "C" {
__device__ int add(int x) { return x + 1; }
__device__ int multiply(int x) { return x * 7; }
__device__ int chosen(int) __attribute__((alias(TARGET)));
__global__ void k(int *p) { *p = 1; }
}"""
PRODUCT = "__global__ void k(float *p) { p[0] = p[1] * p[2]; }"
ROWS = "__global__ void k(int *p) { p[TID] = __builtin_amdgcn_readfirstlane(p[TID + ROW]); }"
BLOCK_Y, BLOCK_Z = (f"-DROW=__builtin_amdgcn_workgroup_id_{axis}()" for axis in "yz")
ARGUMENTS = """template <int N> struct Wide { double a[N]; };
extern "C" __global__ void k(FIRST unused, int *p) { *p = 1; }"""
RETURN = 'extern "C" __device__ SIGN char low(int x) { return x; }'
CALLER = """
__shared__ float tile[TILE];
__device__ __noinline__ float reverse(volatile float *p) {
  float held[HELD];
  for (int i = 0; i < HELD; i++) held[i] = p[i];
  for (int i = 0; i < HELD; i++) p[i] = held[HELD - 1 - i];
  return tile[threadIdx.x ^ 1];
}
__global__ void __launch_bounds__(64) k(float *p) { tile[threadIdx.x] = *p; *p = reverse(p); }
""".replace("  for", "#pragma unroll\n  for")


def build_sides(folder, source, command, *options):
    (folder / "k.cu").write_text(source)
    sides = folder / "old", folder / "new"
    for side, own in zip(sides, options, strict=True):
        side.mkdir()
        run(*command.split(), *own.split(), folder / "k.cu", "-o", "k.o", cwd=side)
    return sides


@pytest.mark.parametrize(
    ("source", "command", "old", "new"),
    [
        (CONSTANTS, "nvcc -cubin -arch=sm_80", "-DA=gain -DB=bias", "-DA=bias -DB=gain"),
        (CONSTANTS, "nvcc -cubin -arch=sm_120", "-DA=gain -DB=bias", "-DA=bias -DB=gain"),
        (ALIAS, f"{HIP} -fgpu-rdc -c", '-DTARGET="add"', '-DTARGET="multiply"'),
        (PRODUCT, f"{HIP} -c", "", "-fgpu-flush-denormals-to-zero"),
        (PRODUCT, f"{HIP} -fgpu-rdc -c", "", "-fgpu-flush-denormals-to-zero"),
        (ROWS, f"{HIP} -c", BLOCK_Y, BLOCK_Z),
        (ROWS, f"{HIP.replace('gfx90a', 'gfx1030')} -c -DROW=0", "", "-mwavefrontsize64"),
        (ARGUMENTS, f"{HIP} -fgpu-rdc -c", "-DFIRST=int", "-DFIRST=long"),
        (ARGUMENTS, f"{HIP} -fgpu-rdc -c", "-DFIRST=Wide<4>", "-DFIRST=Wide<6>"),
        (RETURN + PRODUCT, f"{HIP} -fgpu-rdc -c", "-DSIGN=signed", "-DSIGN=unsigned"),
    ],
    ids=[
        *("constants", "constants with Mercury", "alias in bitcode", "denormals", "denormals in bitcode"),
        *("block index", "wave size", "parameter type", "parameter by reference", "sign of a result"),
    ],
)
def test_it_is_changed_code(tmp_path, source, command, old, new):
    sides = build_sides(tmp_path, source, command, old, new)
    assert equiv.review(*sides, fail_on="code").answer == "failed"


@pytest.mark.parametrize("new", ["-DN=v200", "-DN=v1 -DA=gain"])
def test_renamed_constants_are_no_change(tmp_path, new):
    source = "namespace N { __constant__ float A, B; } __global__ void k(float *p) { *p = *p * N::A + N::B; }"
    sides = build_sides(tmp_path, source, "nvcc -cubin -arch=sm_80", "-DN=v1", new)
    assert equiv.review(*sides, fail_on="code")


def test_a_cap_on_waves_is_worse(tmp_path):
    cap = "-DCAP=__attribute__((amdgpu_waves_per_eu(1,2)))"
    sides = build_sides(tmp_path, f"__launch_bounds__(256) CAP {PRODUCT}", f"{HIP} -c", "-DCAP=", cap)
    outcome = run_equiv("review", *sides)
    assert outcome.status == 1
    assert "occupancy 100% -> 25%, limited by allocated registers" in outcome.out


def test_an_alias_in_a_cubin_is_code(tmp_path):
    for target in ("add", "multiply"):
        (tmp_path / "k.ptx").write_text(
            ".version 8.0\n.target sm_80\n.address_size 64\n.visible .func chosen();\n"
            ".visible .func add() { ret; }\n.visible .func multiply() { trap; }\n"
            f".visible .entry k() {{ ret; }}\n.alias chosen, {target};\n"
        )
        run("nvcc", "-cubin", "-rdc=true", "-arch=sm_80", "k.ptx", "-o", f"{target}.cubin", cwd=tmp_path)
    result = equiv.review(tmp_path / "add.cubin", tmp_path / "multiply.cubin", fail_on="code")
    assert (result.answer, [each.symbol for each in result.details.others]) == ("failed", ["aliases"])


@pytest.mark.parametrize("grown", ["-DTILE=8192 -DHELD=2", "-DTILE=64 -DHELD=100"])
def test_what_only_the_device_link_adds_up(tmp_path, grown):
    sides = build_sides(tmp_path, CALLER, "nvcc -dc -arch=sm_80", "-DTILE=64 -DHELD=2", grown)
    assert equiv.review(*sides).worse == {"_Z1kPf"}
    for side in sides:
        run("nvcc", "-dlink", "-arch=sm_80", "k.o", "-o", "linked.o", cwd=side)
    result = equiv.review(*sides)
    assert (result.worse, list_warnings(result)) == ({"_Z1kPf"}, [])
    assert equiv.review(*reversed(sides))


ENTRY = """.version 9.0
.target sm_90
.address_size 64
{variable}
.visible .entry {name}(.param .u64 p) {directives}
{{
.reg .b64 %rd<3>;
ld.param.u64 %rd1, [p];
mov.u64 %rd2, v;
st.global.u64 [%rd1], %rd2;
ret;
}}
"""
CLUSTERED = ".reqntid 128 .explicitcluster .reqnctapercluster 2"


def assemble(path, options, name="k", directives="", variable=".visible .global .u32 v;"):
    """Leaves it as PTX if `options` is None."""
    source = path.with_suffix(".ptx")
    source.write_text(ENTRY.format(name=name, directives=directives, variable=variable))
    if options is None:
        return source
    run("ptxas", "-arch=sm_90", *options.split(), source, "-o", path, cwd=path.parent)
    return path


@pytest.mark.parametrize(
    ("old", "new", "options"),
    [
        *[
            (old, new, options)
            for old, new in [
                (".reqntid 128, 1, 1", ".reqntid 64, 2, 1"),
                (".maxntid 128, 1, 1", ".reqntid 128, 1, 1"),
                ("", ".explicitcluster"),
                (CLUSTERED, f"{CLUSTERED} .blocksareclusters"),
            ]
            for options in (None, "")
        ],
        (".maxntid 128", ".maxntid 128 .minnctapersm 16", None),
        ("", '.pragma "nounroll";', None),
    ],
)
def test_a_rename_hides_no_launch_attribute(tmp_path, old, new, options):
    before = assemble(tmp_path / "old", options, directives=old)
    run_equiv("snapshot", before, "-o", tmp_path / "old.json")
    for directives, answer in ((old, "passed"), (new, "failed")):
        after = assemble(tmp_path / "new", options, "renamed", directives)
        for side in (before, tmp_path / "old.json"):
            assert equiv.review(side, after, fail_on="code").answer == answer


@pytest.mark.parametrize("excuse", ["-Dk=renamed", "-gline-tables-only"])
@pytest.mark.parametrize(
    ("change", "answer"),
    [("-DGROUPS=8", "passed"), ("-DGROUPS=16", "failed"), ("-DGROUPS=8 -mtgsplit", "failed")],
)
def test_nothing_hides_how_an_amd_kernel_is_launched(tmp_path, change, answer, excuse):
    source = f"__attribute__((amdgpu_max_num_work_groups(GROUPS))) {PRODUCT}"
    sides = build_sides(tmp_path, source, f"{HIP} -c", "-DGROUPS=8", f"{change} {excuse}")
    assert equiv.review(*sides, fail_on="code").answer == answer


@pytest.mark.parametrize(
    ("old", "new", "options"),
    [
        (".global .u32 v;", ".global .attribute(.managed) .u32 v;", ""),
        (".global .u32 v;", ".global .attribute(.managed) .u32 v;", "-c"),
        (".global .align 256 .u32 v;", ".global .align 4 .u32 v;", "-c"),
        (".extern .shared .align 1024 .b8 v[];", ".extern .shared .align 16 .b8 v[];", "-c"),
    ],
)
def test_where_a_variable_is_placed_is_code(tmp_path, old, new, options):
    sides = (
        assemble(tmp_path / "old", options, variable=old),
        assemble(tmp_path / "new", options, variable=new),
    )
    assert equiv.review(*sides, fail_on="code").answer == "failed"


STATICS = {
    "variable": "static __device__ int t[2] = {1, VALUE};\n#define READ(i) t[i]++",
    "constant": "static __constant__ int t[2] = {1, VALUE};\n#define READ(i) t[i]",
    "function": "static __device__ __attribute__((noinline)) int READ(int i) { return i * VALUE + 1; }",
}
NEIGHBOURS = """
extern "C" __global__ void STAYS(int *p) { *p = READ(p[VALUE]); }
#ifdef USER
extern "C" __global__ void user(int *p) { *p = READ(*p); }
#endif
#ifdef OTHER
extern "C" __global__ void other(int *p) { *p = 1; }
#endif
"""


def build_files(folder, source, command, **files):
    folder.mkdir()
    (folder.parent / "k.cu").write_text(source)
    for name, options in files.items():
        run(*command.split(), *options.split(), folder.parent / "k.cu", "-o", f"{name}.o", cwd=folder)
    return folder


@pytest.mark.parametrize(
    ("static", "command"),
    [
        ("constant", "nvcc -cubin -arch=sm_80"),
        ("variable", "nvcc -cubin -arch=sm_120"),
        ("function", "nvcc -cubin -arch=sm_90 -rdc=true"),
        ("function", "nvcc -ptx -arch=sm_90"),
        ("variable", f"{HIP} -c"),
    ],
)
def test_a_moved_kernel_gets_the_statics_of_its_new_source(tmp_path, static, command):
    source, a, b = STATICS[static] + NEIGHBOURS, "-DSTAYS=a -DVALUE=3", "-DSTAYS=b -DVALUE=5"
    old = build_files(tmp_path / "old", source, command, a=f"{a} -DUSER -DOTHER", b=b)
    for moved, stays, answer in (("USER", "OTHER", "failed"), ("OTHER", "USER", "passed")):
        new = build_files(tmp_path / moved, source, command, a=f"{a} -D{stays}", b=f"{b} -D{moved}")
        assert equiv.review(old, new, fail_on="code").answer == answer


@pytest.mark.parametrize("command", ["nvcc -c -arch=sm_80", f"{HIP} -c"])
def test_two_sources_of_a_library_that_trade_their_constants(tmp_path, command):
    source = STATICS["constant"] + "\n__global__ void NAME(int *p) { *p = READ(*p); }"
    for side, (a, b) in (("old", (3, 5)), ("new", (5, 3))):
        build_files(tmp_path / side, source, command, a=f"-DNAME=a -DVALUE={a}", b=f"-DNAME=b -DVALUE={b}")
        run("ld", "-r", "a.o", "b.o", "-o", "both.o", cwd=tmp_path / side)
    assert equiv.review(tmp_path / "old/both.o", tmp_path / "new/both.o", fail_on="code").answer == "failed"


def test_kernels_of_two_files_that_trade_names_are_changed_code(tmp_path):
    source, command = "__global__ void NAME(int *p) { *p = VALUE; }", f"{HIP} -c"
    old, traded, renamed = (
        build_files(tmp_path / a, source, command, a=f"-DNAME={a} -DVALUE=1", b=f"-DNAME={b} -DVALUE=2")
        for a, b in (("one", "two"), ("two", "one"), ("first", "second"))
    )
    assert equiv.review(old, traded, fail_on="code").answer == "failed"
    assert equiv.review(old, renamed, fail_on="code")


WITH_TRAITS = """
namespace SPACE {
__device__ __attribute__((aligned(32))) char first[3];
VARIABLE __device__ __attribute__((aligned(INNER))) int v[1];
__device__ __attribute__((aligned(32))) short last[5];
__device__ __attribute__((aligned(ALONE))) int w[3] = {1, 2, 3};
FUNCTION __device__ __attribute__((noinline)) int f(int x) { return x * v[0] + 3; }
extern "C" KERNEL __global__ void NAME(int *p, UNUSED) { *p = f(*p) + first[*p] + last[*p] + w[*p]; v[0]++; }
}
"""
PLAIN = {"SPACE": "v1", "NAME": "k", "INNER": 4, "ALONE": 4, "UNUSED": "int, int"}
PLAIN |= dict.fromkeys(("VARIABLE", "FUNCTION", "KERNEL"), "")
RENAMED = {"SPACE": "v200", "NAME": "renamed"}
WEAK = "__attribute__((weak))"
COMPILERS = {
    "hip": (f"{HIP} --cuda-device-only -c", "-gline-tables-only"),
    "bitcode": (f"{HIP} --cuda-device-only -fgpu-rdc -c", "-g"),
    "cubin": ("nvcc -cubin -arch=sm_80", "-lineinfo"),
    "unlinked": ("nvcc -fatbin -arch=sm_120 -rdc=true", "-lineinfo"),
    "ptx": ("nvcc -ptx -arch=sm_80 -rdc=true", "-lineinfo"),
}
CHANGES = {
    "nothing": ({}, "", COMPILERS),
    "alignment of a section": ({"ALONE": 256}, "", ["hip"]),
    "alignment within a section": ({"INNER": 16}, "", ["hip"]),
    "weak variable": ({"VARIABLE": WEAK}, "", ["hip", "unlinked"]),
    "static variable": ({"VARIABLE": "static"}, "", ["hip", "unlinked"]),
    "weak kernel": ({"KERNEL": WEAK}, "", ["hip"]),
    "weak function": ({"FUNCTION": WEAK}, "", ["unlinked", "ptx"]),
    "unused parameters": ({"UNUSED": "short, short, int"}, "", ["hip", "cubin"]),
    "uniform blocks": ({}, "-fno-offload-uniform-block", ["hip"]),
    "code object version": ({}, "-mcode-object-version=5", ["hip", "bitcode"]),
}


def build_with(folder, compiler, macros, options=""):
    text = "".join(f"#define {name} {value}\n" for name, value in (PLAIN | macros).items())
    return build_files(folder, text + WITH_TRAITS, COMPILERS[compiler][0], k=options)


def review_both_ways(old, new):
    """The answers with the old build, and with its snapshot."""
    snapshot = old.with_suffix(".json")
    if not snapshot.exists():
        run_equiv("snapshot", old, "-o", snapshot)
    return {equiv.review(side, new, fail_on="code").answer for side in (old, snapshot)}


@pytest.mark.parametrize(
    ("compiler", "change"), [(compiler, name) for name, each in CHANGES.items() for compiler in each[-1]]
)
def test_no_name_or_debug_information_hides_a_change(tmp_path, compiler, change):
    macros, options, _ = CHANGES[change]
    old = build_with(tmp_path / "old", compiler, {})
    builds = [
        build_with(tmp_path / "alone", compiler, macros, options),
        build_with(tmp_path / "renamed", compiler, macros | RENAMED, options),
        build_with(tmp_path / "debug", compiler, macros, f"{options} {COMPILERS[compiler][1]}"),
    ]
    expected = {"passed" if change == "nothing" else "failed"}
    assert [review_both_ways(old, new) for new in builds] == [expected] * len(builds)


@pytest.mark.parametrize("options", [None, "-c"])
def test_a_rename_hides_no_linkage_of_a_kernel(tmp_path, options):
    old, new = assemble(tmp_path / "old", None), assemble(tmp_path / "new", None, "renamed")
    new.write_text(new.read_text().replace(".visible .entry", ".weak .entry"))
    for side in (old, new) if options else ():
        run("ptxas", "-arch=sm_90", options, side, "-o", side.with_suffix(".cubin"), cwd=tmp_path)
    sides = (side.with_suffix(".cubin" if options else ".ptx") for side in (old, new))
    assert review_both_ways(*sides) == {"failed"}


@pytest.mark.parametrize("change", ["weak variable", "weak kernel", "alignment within a section"])
def test_the_advice_accepts_it(tmp_path, change):
    sides = build_with(tmp_path / "old", "hip", {}), build_with(tmp_path / "new", "hip", CHANGES[change][0])
    advice = run_equiv("review", *sides, "--fail-on", "code").out.partition("to accept")[2].splitlines()[0]
    assert run_equiv("review", *sides, "--fail-on", "code", *shlex.split(advice)).status == 0


def test_a_rename_hides_no_change_in_what_bitcode_keeps_alive(tmp_path):
    source = "A __device__ int f(int x) { return x; }\nB __device__ int g(int x) { return -x; }\n"
    source += "__global__ void NAME(int *p) { *p = 1; }"
    command, used = COMPILERS["bitcode"][0], "__attribute__((used))"
    old = build_files(tmp_path / "old", source, command, k=f"-DA={used} -DB=")
    for name, options, answer in (
        ("same", f"-DA={used} -DB=", "passed"),
        ("other", f"-DA= -DB={used}", "failed"),
    ):
        new = build_files(tmp_path / name, source, command, k=f"{options} -Df=one -Dg=two")
        assert review_both_ways(old, new) == {answer}


def test_amd_variables_may_change_their_order_or_move_to_another_file(tmp_path):
    pieces = {
        name: f"__device__ {kind} {name}[{size}]; __global__ void set_{name}() {{ {name}[1]++; }}\n"
        for name, kind, size in (("a", "char", 3), ("b", "double", 5), ("c", "short", 7))
    }
    command = COMPILERS["hip"][0]
    old = build_files(tmp_path / "old", "".join(pieces.values()), command, k="")
    turned = build_files(tmp_path / "turned", "".join(reversed(pieces.values())), command, k="")
    text = f"#if B\n{pieces['b']}#else\n{pieces['a']}{pieces['c']}#endif\n"
    split = build_files(tmp_path / "split", text, command, k="", b="-DB")
    assert review_both_ways(old, turned) == review_both_ways(old, split) == {"passed"}
