"""SYCL builds by icpx: SPIR-V, bitcode and zebin."""

from scripts.fresh_pairs.recipe import Change, Family, Recipe

# A third of the time that <sycl/sycl.hpp> takes.
_PREAMBLE = """\
#include <sycl/detail/core.hpp>
#include <sycl/ext/oneapi/device_global/device_global.hpp>
#include <sycl/kernel_handler.hpp>
#include <sycl/specialization_id.hpp>"""


def _task(recipe: Recipe, name: str, body: str) -> str:
    launch = f"void {recipe.name()}(sycl::queue &q, int *p) {{ q.single_task"
    functor = f"struct {name} {{ int *p; void operator()() const {{ {body} }} }};"
    return recipe.pick(
        f"class {name};\n{launch}<{name}>([=] {{ {body} }}); }}",
        f"namespace {{ {functor} }}\n{launch}({name}{{p}}); }}",
        f"namespace {name} {{ {launch}([=] {{ {body} }}); }} }}",
    )


def _arithmetic(recipe: Recipe) -> str:
    name = recipe.name()
    return _task(recipe, name, f"p[0] *= {recipe.vary_number(Change('constant', name, in_kernel=True))};")


def _two_bodies(recipe: Recipe) -> str:
    first, second = recipe.name(), recipe.name()
    signs = recipe.vary(Change("swapped bodies", f"{first} {second}", in_kernel=True), "+-", "-+")
    return "\n".join(
        _task(recipe, name, f"p[0] {sign}= 5;") for name, sign in zip((first, second), signs, strict=True)
    )


def _device_globals(recipe: Recipe) -> str:
    low, high, both, one = (recipe.name() for _ in range(4))
    read = recipe.vary(Change("another variable read", one), low, high)
    return "\n".join(
        [
            f"static sycl::ext::oneapi::experimental::device_global<int> {low}, {high};",
            _task(recipe, both, f"{low}.get() += p[0]; {high}.get() -= p[1];"),
            _task(recipe, one, f"p[0] = {read}.get();"),
        ]
    )


def _specialization_constant(recipe: Recipe) -> str:
    name = recipe.name()
    default = recipe.vary_number(Change("specialization default", name))
    task = f"[=](sycl::kernel_handler k) {{ p[0] = k.get_specialization_constant<{name}>(); }}"
    return (
        f"static constexpr sycl::specialization_id<int> {name}{{{default}}};\n"
        f"void {recipe.name()}(sycl::queue &q, int *p) {{\n"
        f"  q.submit([&](sycl::handler &h) {{ h.single_task({task}); }});\n"
        "}"
    )


def _compile(recipe: Recipe, options: str) -> tuple[str, list[str]]:
    """The driver with the options that a link shares, and the objects."""
    features = recipe.random.sample((_arithmetic, _two_bodies, _device_globals, _specialization_constant), 3)
    source = recipe.write(".cpp", "\n".join([_PREAMBLE, *(feature(recipe) for feature in features), ""]))
    level = recipe.pick("", "--offload-compression-level=1", "--offload-compression-level=19")
    compression = recipe.when_compressed(f"--offload-compress {level}")
    icpx = f"icpx -fsycl -fPIC {recipe.pick('-O1', '-O2', '-O3')} {compression} {options}"
    return icpx, recipe.compile_each(f"{icpx} -c", [source])


def _link(recipe: Recipe, command: str, objects: list[str]) -> None:
    split = f"-fsycl-device-code-split={recipe.pick('auto', 'per_kernel', 'per_source', 'off')}"
    recipe.run(command, split, recipe.pick("", "-s", "-fuse-ld=lld"), "-shared -o libk.so", *objects)
    recipe.run("rm", *objects)


def spirv(recipe: Recipe) -> None:
    icpx, objects = _compile(recipe, recipe.pick("", "-g"))
    jit_option = recipe.vary(Change("JIT option"), "", "-Xs -cl-denorms-are-zero")
    _link(recipe, f"{icpx} {jit_option}", objects)


def bitcode(recipe: Recipe) -> None:
    _, objects = _compile(recipe, recipe.pick("", "-g"))
    recipe.package(objects)


def zebin(recipe: Recipe) -> None:
    """Never with `-g`, whose format ocloc 22.43 refuses."""
    names = recipe.vary_targets(recipe.sample(("tgllp", "dg1", "acm-g10"), 2))
    devices = recipe.when_compressed(",".join(names), ",".join(reversed(names)))
    icpx, objects = _compile(recipe, f"-fsycl-targets={recipe.pick('spir64_gen', 'spir64_gen,spir64')}")
    _link(recipe, f"{icpx} -Xsycl-target-backend=spir64_gen '-device {devices} --format zebin'", objects)


FAMILIES = (
    Family("sycl-spirv", 4, spirv),
    Family("sycl-bitcode", 3, bitcode),
    Family("sycl-zebin", 2, zebin),
)
