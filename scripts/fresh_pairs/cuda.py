"""CUDA builds by nvcc and by clang."""

from functools import partial

from scripts.fresh_pairs import kernels
from scripts.fresh_pairs.kernels import Dialect, write_program
from scripts.fresh_pairs.recipe import Change, Family, Recipe
from scripts.toolchains import CUDA_HOME

_FEATURES = (*kernels.COMMON_FEATURES, kernels.launch_bounds, kernels.function_table)
_NVCC = Dialect(
    ".cu",
    "#define TID threadIdx.x\n#define NOINLINE __noinline__",
    (*_FEATURES, kernels.formatted_output, kernels.managed_variable),
)
_CLANG = Dialect(
    ".cu",
    kernels.CLANG_PREAMBLE
    + "#define __launch_bounds__(n) __attribute__((launch_bounds(n)))\n"
    + "#define TID __nvvm_read_ptx_sreg_tid_x()\n"
    + 'extern "C" int cudaLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);',
    # The order of `__constant__` statics counts in a linked cubin.
    (*_FEATURES, partial(kernels.host_named_statics, storages=["__device__"])),
)
_ARCHITECTURES = ("75", "80", "86", "89", "90", "100", "103", "110", "120", "121")
_SUFFIXED = {"90": "90a", "100": "100f", "103": "103a", "120": "120f"}


def _compression(recipe: Recipe) -> str:
    on = recipe.pick(
        "--compress-mode=size",
        "--compress-mode=size --concat",
        "--compress-mode=speed -Xfatbin=-compress-all",
        "--compress-mode=speed --concat",
        "--compress-mode=balance -Xfatbin=-compress-all",
        "-Xfatbin=-compress-all",
    )
    return recipe.when_compressed(on, recipe.pick("--compress-mode=none", "-no-compress", ""))


def _targets(recipe: Recipe, at_most: int, *, keeps_ptx: bool = True) -> str:
    numbers = recipe.sample(_ARCHITECTURES, at_most)
    if numbers[0] in _SUFFIXED:
        usual, changed = recipe.random.sample([numbers[0], _SUFFIXED[numbers[0]]], 2)
        # A family target overlaps the other members of its family, which nvcc refuses.
        if len(numbers) == 1 or _SUFFIXED[numbers[0]].endswith("a"):
            numbers[0] = recipe.vary(Change("target suffix"), usual, changed)
    codes = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in numbers]
    if not (keeps_ptx and recipe.chance(0.6)):
        return " ".join(recipe.vary_targets(codes))
    ptx = f"-gencode=arch=compute_{numbers[-1]},code=compute_{numbers[-1]}"
    jit_option = recipe.vary(Change("JIT option"), "", recipe.pick("-maxrregcount=40", "-Xptxas=-O1"))
    return " ".join([*recipe.vary_targets([ptx] if recipe.chance(0.2) else [*codes, ptx]), jit_option])


def _code_options(recipe: Recipe) -> str:
    debug = recipe.pick("", "", "-g", "-lineinfo", "-lineinfo", "-G")
    return f"{debug} {recipe.pick('', '-O0', '-O3', '--use_fast_math', '-std=c++20')}"


def fatbin(recipe: Recipe) -> None:
    command = f"nvcc -fatbin {_targets(recipe, 3)} {_compression(recipe)} {_code_options(recipe)}"
    relocatable = recipe.pick("", "", "-rdc=true")
    [blob] = recipe.compile_each(f"{command} {relocatable}", write_program(recipe, _NVCC), ".fatbin")
    if recipe.chance(0.4):
        qualifier = recipe.pick("", "--const")
        recipe.run(f"sh -c 'bin2c {qualifier} --padd 0 --name {recipe.name()} {blob} > blob.c'")
        recipe.run("rm", blob)
        recipe.run(
            "gcc", recipe.pick("-c -o blob.o", "-shared -o libk.so", "-shared -s -o libk.so"), "blob.c"
        )


def bare_image(recipe: Recipe) -> None:
    """Nothing is compressed: only the folder differs."""
    kind = recipe.pick("cubin", "ptx")
    command = f"nvcc -{kind} -arch=sm_{recipe.pick(*_ARCHITECTURES)} {_code_options(recipe)}"
    recipe.compile_each(f"{command} {recipe.pick('', '-rdc=true')}", write_program(recipe, _NVCC), f".{kind}")


def host_files(recipe: Recipe) -> None:
    nvcc = f"nvcc {_targets(recipe, 2)} {_compression(recipe)} {_code_options(recipe)} -Xcompiler=-fPIC"
    objects = recipe.compile_each(f"{nvcc} -c", write_program(recipe, _NVCC))
    recipe.package(objects, f"{nvcc} -shared -cudart=none -o libk.so", "g++ -shared -s -o libk.so")


def device_link(recipe: Recipe) -> None:
    targets = _targets(recipe, 2, keeps_ptx=False)
    nvcc = f"nvcc {targets} {_compression(recipe)} {_code_options(recipe)} -Xcompiler=-fPIC"
    sources = write_program(recipe, _NVCC, 2, relocatable=True)
    if recipe.chance(0.3):
        objects = recipe.compile_each(f"{nvcc} -dc", sources)
        recipe.combine(f"{nvcc} -shared -cudart=none -o libk.so", objects)
    else:
        blobs = recipe.compile_each(f"{nvcc} -rdc=true -fatbin", sources, ".fatbin")
        recipe.combine(f"{nvcc} -dlink {recipe.pick('-o linked.o', '-fatbin -o linked.fatbin')}", blobs)


def _thrust_transform(recipe: Recipe) -> str:
    functor = recipe.name()
    factor = recipe.vary_number(Change("constant", functor, in_kernel=True))
    return f"""\
#include <thrust/execution_policy.h>
#include <thrust/transform.h>
namespace {{ struct {functor} {{ __device__ int operator()(int v) const {{ return v * {factor}; }} }}; }}
void {recipe.name()}(int *p, int n) {{ thrust::transform(thrust::device, p, p + n, p, {functor}{{}}); }}
"""


def _cub_reduction(recipe: Recipe) -> str:
    name = recipe.name()
    threads = recipe.vary(Change("block size", name, in_kernel=True), 128, 256)
    body = (
        f"using Reduce = cub::BlockReduce<int, {threads}>; __shared__ typename Reduce::TempStorage scratch; "
        "p[TID] = Reduce(scratch).Sum(p[TID]);"
    )
    kernel = kernels.Unit(recipe).kernel(name, body)
    return f"#include <cub/block/block_reduce.cuh>\n{_NVCC.preamble}\n{kernel}\n"


def libraries(recipe: Recipe) -> None:
    """Never with `-G`, under which nvcc orders the variables of these headers anew on every run."""
    source = recipe.write(".cu", recipe.pick(_thrust_transform, _cub_reduction)(recipe))
    options = f"{recipe.pick('', '-lineinfo')} {recipe.pick('', '-rdc=true')}"
    target = f"-arch=sm_{recipe.pick(*_ARCHITECTURES)}"
    recipe.compile_each(f"nvcc -fatbin {target} {_compression(recipe)} {options}", [source], ".fatbin")


def clang(recipe: Recipe) -> None:
    targets = recipe.vary_targets(recipe.sample(("75", "80", "86", "90", "90a", "100", "120"), 2))
    relocatable = recipe.chance(0.5)
    command = [
        f"clang++ -x cuda -c -fPIC -nocudainc -nocudalib --cuda-path='{CUDA_HOME}'",
        # For a toolkit newer than it knows, clang falls back to the launch calls of CUDA 9.
        "-Xclang -target-sdk-version=12.9",
        *(f"--offload-arch=sm_{target}" for target in targets),
        recipe.pick("-O0", "-O2", "-O3"),
        recipe.pick("", "", "-g", "-gline-tables-only"),
        recipe.pick("", "--cuda-include-ptx=all"),
        recipe.pick("--offload-new-driver", "--no-offload-new-driver"),
        "-fgpu-rdc" if relocatable else "",
        "-Xcuda-fatbinary " + recipe.when_compressed("--compress-all", "--compress=false"),
    ]
    sources = write_program(recipe, _CLANG, recipe.pick(1, 1, 2), relocatable=relocatable)
    recipe.package(recipe.compile_each(" ".join(command), sources), "ld.lld -r -o joined.o")


FAMILIES = (
    Family("cuda-fatbin", 30, fatbin),
    Family("cuda-bare", 8, bare_image),
    Family("cuda-host", 8, host_files),
    Family("cuda-link", 8, device_link),
    Family("cuda-thrust-cub", 4, libraries),
    Family("cuda-clang", 36, clang),
)
