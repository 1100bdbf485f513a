"""Small random programs in the language that CUDA and HIP share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from scripts.fresh_pairs.recipe import Change, Recipe


class Dialect(NamedTuple):
    suffix: str
    preamble: str
    features: "tuple[Callable[[Unit], str], ...]"


class Unit(NamedTuple):
    """Writes the pieces of one source file. A kernel's one argument is `int *p`."""

    recipe: Recipe

    def kernel(self, name: str, body: str, bounds: str = "") -> str:
        definition = f"__global__ void {bounds} {name}(int *p) {{ {body} }}"
        keep = f"static void *keep_{name} __attribute__((used)) = (void *)"
        return self.recipe.pick(
            definition,
            f'extern "C" {definition}',
            f"namespace {self.recipe.name()} {{ {definition} }}",
            f"static {definition}\n{keep}{name};",
            f"namespace {{ {definition} }}\n{keep}{name};",
            f"namespace v1 {{ namespace {{ {definition} }} }}\n{keep}v1::{name};",
            f"template <int> {definition}\n{keep}{name}<7>;",
        )

    def storage(self) -> str:
        return self.recipe.pick("", "static ") + self.recipe.pick("__device__", "__constant__")

    def table(self, name: str) -> str:
        values = ", ".join(
            str(self.recipe.vary_number(Change("initialiser", f"{name}[{i}]"))) for i in range(4)
        )
        return f"{self.storage()} int {name}[4] = {{{values}}};"


def arithmetic(unit: Unit) -> str:
    recipe, name = unit.recipe, unit.recipe.name()
    factor = recipe.vary_number(Change("constant", name, in_kernel=True))
    operator = recipe.vary(Change("operator", name, in_kernel=True), "+", "^")
    return unit.kernel(name, f"p[TID] = (p[TID] * {factor}) {operator} p[1];")


def signed_zero(unit: Unit) -> str:
    name = unit.recipe.name()
    zero = unit.recipe.vary(Change("sign of zero", name, in_kernel=True), "0.0f", "-0.0f")
    return unit.kernel(name, f"((float *)p)[TID] = {zero};")


def launch_bounds(unit: Unit) -> str:
    name = unit.recipe.name()
    threads = unit.recipe.vary(Change("launch bounds", name, in_kernel=True), 128, 256)
    return unit.kernel(name, "p[TID] += 1;", f"__launch_bounds__({threads})")


def shared_memory(unit: Unit) -> str:
    name, size = unit.recipe.name(), unit.recipe.pick(64, 256, 1000)
    size = unit.recipe.vary(Change("shared size", name, in_kernel=True), size, size + 64)
    return unit.kernel(name, f"__shared__ volatile int tile[{size}]; tile[TID] = p[1]; p[TID] = tile[p[0]];")


def local_array(unit: Unit) -> str:
    name = unit.recipe.name()
    size = unit.recipe.vary(Change("stack size", name, in_kernel=True), 300, 364)
    return unit.kernel(name, f"volatile int own[{size}]; own[p[0]] = p[1]; p[TID] = own[p[2]];")


def two_bodies(unit: Unit) -> str:
    first, second = unit.recipe.name(), unit.recipe.name()
    signs = unit.recipe.vary(Change("swapped bodies", f"{first} {second}", in_kernel=True), "+-", "-+")
    return "\n".join(
        unit.kernel(name, f"p[TID] {sign}= 5;") for name, sign in zip((first, second), signs, strict=True)
    )


def spare_kernel(unit: Unit) -> str:
    kept, spare = unit.recipe.name(), unit.recipe.name()
    text = unit.kernel(spare, "p[TID] = 9;")
    text = unit.recipe.vary(Change("removed kernel", spare, in_kernel=True), text, "\n" * text.count("\n"))
    return f"{unit.kernel(kept, 'p[TID] = 9;')}\n{text}"


def two_tables(unit: Unit) -> str:
    low, high, both, one = (unit.recipe.name() for _ in range(4))
    read = unit.recipe.vary(Change("another table read", one), low, high)
    return "\n".join(
        [
            unit.table(low),
            unit.table(high),
            unit.kernel(both, f"p[TID] = {low}[p[0]] - {high}[p[1]];"),
            unit.kernel(one, f"p[TID] = {read}[p[2]];"),
        ]
    )


def exchanged_constants(unit: Unit) -> str:
    """Exchanged in the declaration and in the use, they can leave the code and each variable as they were."""
    x, y, name = (unit.recipe.name() for _ in range(3))
    usual, exchanged = ((x, 1), (y, 2)), ((y, 2), (x, 1))
    (first, a), (second, b) = unit.recipe.vary(Change("exchanged variables", name), usual, exchanged)
    kernel = unit.kernel(name, f"p[TID] = {first} * 7 + {second};")
    return f"__constant__ int {first} = {a}, {second} = {b};\n{kernel}"


def pointer(unit: Unit) -> str:
    a, b, aim, name = (unit.recipe.name() for _ in range(4))
    linkage = unit.recipe.pick("", "static ")
    target = unit.recipe.vary(Change("pointer initialiser", aim), a, b)
    kernel = unit.kernel(name, f"p[TID] = *{aim} + {a}++ * 3 + {b}++;")
    return f"{linkage}__device__ int {a}, {b};\n__device__ int *{aim} = &{target};\n{kernel}"


def string_literal(unit: Unit) -> str:
    """The text looks like a generated name, which no rule may touch in data."""
    name = unit.recipe.name()
    pattern = unit.recipe.pick(
        "__hip_cuid_{}c0ffee0ddba115e",
        "x.static.{}c0ffee0ddba115e",
        "_ZN37_GLOBAL__N__{}03fcafa_5_an_cu_4536d6f11kEPi",
        "__omp_offloading_fe00_{}2345_f_l3",
        "/b-{}/src//k.cu",
    )
    digit = unit.recipe.vary(Change("string literal", name), "a", "b")
    return unit.kernel(name, f'p[TID] = "{pattern.format(digit)}"[p[0]];')


def callee(unit: Unit) -> str:
    function, name = unit.recipe.name(), unit.recipe.name()
    linkage = unit.recipe.pick("", "static ")
    factor = unit.recipe.vary_number(Change("constant in a function", function))
    kernel = unit.kernel(name, f"p[TID] = {function}(p[0]);")
    return f"{linkage}__device__ NOINLINE int {function}(int v) {{ return v * {factor}; }}\n{kernel}"


def function_table(unit: Unit) -> str:
    up, down, table, name = (unit.recipe.name() for _ in range(4))
    entries = unit.recipe.vary(Change("function table order", table), f"{up}, {down}", f"{down}, {up}")
    return "\n".join(
        [
            f"static __device__ int {up}(int v) {{ return v + 11; }}",
            f"static __device__ int {down}(int v) {{ return v * 13; }}",
            f"__device__ int (*{table}[2])(int) = {{{entries}}};",
            unit.kernel(name, f"p[TID] = {table}[p[0]](p[1]);"),
        ]
    )


def host_named_statics(unit: Unit, storages: Sequence[str] = ("__device__", "__constant__")) -> str:
    """No kernel uses them, and clang emits them in an order that varies from run to run."""
    names = [unit.recipe.name() for _ in range(3)]
    storage = unit.recipe.pick(*storages)
    shapes = ("int {} = {}", "int {} = {}", "double {} = {}", "long {}[3] = {{1, {}}}", "char {} = {} % 101")
    variables = [
        unit.recipe.pick(*shapes).format(name, unit.recipe.vary_number(Change("initialiser", name)))
        for name in names
    ]
    addresses = ", ".join(f"&{name}" for name in names)
    return "\n".join(
        [
            *(f"static {storage} {variable};" for variable in variables),
            f"void *{unit.recipe.name()}(int i) {{ void *all[] = {{{addresses}}}; return all[i]; }}",
            unit.kernel(unit.recipe.name(), "p[TID] = 1;"),
        ]
    )


def formatted_output(unit: Unit) -> str:
    name = unit.recipe.name()
    conversion = unit.recipe.vary(Change("format string", name), "%d", "%x")
    kernel = unit.kernel(name, f'printf("{name} {conversion}\\n", p[TID]);')
    return f"#include <cstdio>\n{kernel}"


def managed_variable(unit: Unit) -> str:
    variable = unit.recipe.name()
    start = unit.recipe.vary_number(Change("initialiser", variable))
    kernel = unit.kernel(unit.recipe.name(), f"p[TID] = {variable}++;")
    return f"{unit.recipe.pick('', 'static ')}__managed__ int {variable} = {start};\n{kernel}"


def _internal_names(recipe: Recipe, index: int) -> str:
    """The same in every unit of a program, but for the initial value."""
    start = recipe.vary_number(Change("initialiser of a namesake", str(index)))
    return (
        f"static __device__ int hits = {start};\n"
        f"void *address_{index}() {{ return &hits; }}\n"
        "namespace { __global__ void count(int *p) { p[TID] = hits++; } }\n"
        f"void *handle_{index}() {{ return (void *)count; }}"
    )


def _external_call(recipe: Recipe, index: int) -> str:
    if index == 0:
        factor = recipe.vary_number(Change("constant in another unit"))
        return f"__device__ int across(int v) {{ return v * {factor}; }}"
    return "__device__ int across(int);\n" + Unit(recipe).kernel(recipe.name(), "p[TID] = across(p[0]);")


def write_program(
    recipe: Recipe, dialect: Dialect, units: int = 1, *, relocatable: bool = False
) -> list[str]:
    has_namesakes = recipe.chance(0.5 if units > 1 else 0.2)
    paths = []
    for index in range(units):
        pieces = [feature(Unit(recipe)) for feature in recipe.sample(dialect.features, 3)]
        if has_namesakes:
            pieces.append(_internal_names(recipe, index))
        if relocatable:
            pieces.append(_external_call(recipe, index))
        paths.append(recipe.write(dialect.suffix, "\n".join([dialect.preamble, *pieces, ""])))
    return paths


COMMON_FEATURES = (
    arithmetic,
    signed_zero,
    shared_memory,
    local_array,
    two_bodies,
    spare_kernel,
    two_tables,
    exchanged_constants,
    pointer,
    string_literal,
    callee,
)

# With these few declarations clang needs no vendor header, which also makes it ten times quicker.
CLANG_PREAMBLE = """\
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((managed))
#define NOINLINE __attribute__((noinline))
struct dim3 { unsigned x, y, z; };
"""
