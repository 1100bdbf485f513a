"""Globs for kernels, names cut to fit, and demangling in batches."""

import itertools

import pytest

from equiv.demangling import demangle_all
from equiv.kernel_names import Glob, KernelGlobs, Spellings, shorten_apart

FILL = "_ZN3lib4gemm4fillIfLi4EEEvPT_"


@pytest.mark.parametrize(
    "glob",
    [
        *(FILL, "_ZN3lib*", "void lib::gemm::fill<float, 4>(float*)", "lib::gemm::fill<float,4>"),
        *("lib::gemm::fill", "lib::gemm::fill<>", "gemm::fill", "fill", "fill<float, 4>", "fill(float*)"),
        *("fill<float, 4>(float*)", "fi?l", "f[hi]ll", "fill<*>", "lib::*", "*float*"),
    ],
)
def test_a_glob_matches_each_spelling(glob):
    assert KernelGlobs([glob]).matches(FILL)


@pytest.mark.parametrize("glob", ["fil", "ill", "Fill", "gemm*", "float", "fill<int*", "lib::fill", "", "["])
def test_a_glob_matches_no_part_of_a_name(glob):
    assert not KernelGlobs([glob]).matches(FILL)


@pytest.mark.parametrize(
    ("glob", "symbol"),
    [
        ("fill", "_ZN12_GLOBAL__N_14fillIiEEvv"),
        ("ns::fill", "_ZN2ns12_GLOBAL__N_14fillIiEEvv"),
        ("step", "_ZN36_INTERNAL_0123abcd_4_k_cu_89abcdef_14stepEv"),
        ("run<Tag>", "_Z3runIN2ns3TagEEvv"),
        ("run<float [4]>", "_Z3runIA4_fEvv"),
    ],
)
def test_generated_and_inner_namespaces_and_brackets(glob, symbol):
    assert KernelGlobs([glob]).matches(symbol)


def test_each_of_many_globs_selects_only_its_own_kernels():
    symbols = {n: f"_ZN3lib4gemm4fillIPfLi{n}EEEvT_" for n in range(30)}
    spellings = Spellings(symbols.values())
    for n, symbol in symbols.items():
        for name in (f"gemm::fill<float*, {n}>", f"fill<float*,{n}>(float*)", f"*, {n}>", symbol):
            assert spellings.select(Glob(name)) == {symbol}
    assert spellings.select(Glob("fill<float*, 1?>")) == {symbols[n] for n in range(10, 20)}
    assert spellings.select(Glob("gemm*")) == set()


@pytest.mark.parametrize("number", [3, 700])
def test_globs_find_the_same_one_by_one_and_at_once(number):
    names = {f"_ZN3lib4fillIPfLi{n}EEEvT_": f"fill<float*, {n}>" for n in range(number)}
    lazy, prepared = (KernelGlobs(["*", *names.values(), "scan"]) for _ in range(2))
    prepared.prepare(names)
    assert len(prepared.idle) == number + 2
    for symbol, name in names.items():
        assert prepared.find(symbol) == ["*", name]
    assert lazy.find(symbol) == ["*", name]
    assert prepared.idle == ("scan",)


def test_idle_globs():
    globs = KernelGlobs(["fill", "f*", "scan"])
    assert (globs.select([FILL, "axpy"]), globs.idle) == ({FILL}, ("scan",))


@pytest.mark.parametrize("width", [24, 40, 70])
def test_cut_names_fit_and_differ(width):
    filler = "lib::detail::Policy<128, 4>, " * 5
    names = [
        f"{space}::kernel<{filler}{first}, {filler}{second}, {filler}end>"
        for space, first, second in itertools.product(("a", "b"), ("float", "double", "int"), range(12))
    ]
    labels = shorten_apart([*names, "axpy"], width)
    assert len(set(labels.values())) == len(names) + 1
    assert max(map(len, labels.values())) <= width
    assert labels["axpy"] == "axpy"


def test_a_cut_name_shows_where_it_differs():
    names = [f"scan<{'Policy, ' * 20}{kind}{', Policy' * 20}>" for kind in ("float", "double")]
    first, second = shorten_apart(names, 50).values()
    assert (first[:5], "float" in first, "double" in second) == ("scan<", True, True)


def test_a_batch_larger_than_a_pipe_keeps_its_order():
    names = {
        f"_Z{len(name)}{name}Pf": f"{name}(float*)" for name in (f"k{n}" + "x" * 900 for n in range(600))
    }
    names |= {"axpy": "axpy", "_Z9" + "?" * 500: "_Z9" + "?" * 500}
    assert demangle_all(names) == names
