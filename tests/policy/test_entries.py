"""An entry excuses what it says and no more, and the advice that a report gives can be pasted."""

import re
import shlex
import textwrap

import pytest

import equiv
from equiv.demangling import get_short_name
from equiv.kernel_names import KernelGlobs, get_family, shorten_apart
from equiv.reports.labels import label_apart
from tests.support import CASES, GOLDEN, get_sides, run_equiv
from tests.support.kernel_builds import kernel, list_warnings, write_build

SAMPLE = GOLDEN / "samples/stir.fatbin"
PLAIN = {"k": kernel(), "other": kernel("o")}
BOTH = {"sm_80": PLAIN, "sm_90": PLAIN}


@pytest.fixture(autouse=True)
def policy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "equiv.toml"


def write_sides(folder, old, new):
    return [write_build(folder / name, {"lib.so": it}) for name, it in (("old.json", old), ("new.json", new))]


@pytest.fixture
def review(tmp_path, policy):
    def run(old, new, entry="", **options):
        policy.write_text(f'[[kernel]]\nname = "k"\n{entry}' if entry else "")
        return equiv.review(*write_sides(tmp_path, old, new), config=policy, **options)

    return run


def on_sm_90(**figures):
    return BOTH | {"sm_90": PLAIN | {"k": kernel("b", **figures)}}


def get_entries(screen):
    found = re.search(r"(?m)^  or add to .*\n((?: {15}.*\n)+)", screen)
    return textwrap.dedent(found[1]) if found else ""


@pytest.mark.parametrize(
    ("entry", "figures", "passes"),
    [
        ("accept = true", {"stack": 16384}, True),
        ("accept = { stack = 96 }", {"stack": 96}, True),
        ("accept = { stack = 96 }", {"stack": 104}, False),
        ("accept = { stack = 96 }", {"stack": 96, "registers": 128}, False),
        ("accept = { stack = 96 }", {"stack": 96, "dynamic_stack": 1}, False),
        ("accept = { stack = 96 }", {"stack": 8, "local": 96}, False),
        ('accept = { occupancy = "25%" }', {"stack": 96}, False),
        ('accept = { stack = 96, occupancy = "25%" }', {"stack": 96, "registers": 128}, True),
        ('accept = { stack = 96, occupancy = "25%" }', {"stack": 96, "registers": 255}, False),
        ('accept = true\ntarget = "9.0"', {"stack": 96}, True),
        ('accept = true\ntarget = "sm_80"', {"stack": 96}, False),
        ('accept = true\ntarget = "compute_90"', {"stack": 96}, False),
        ("block-size = 128", {"stack": 96}, False),
    ],
)
def test_an_entry_excuses_only_what_it_says(review, entry, figures, passes):
    assert not review(BOTH, on_sm_90(**figures))
    assert review(BOTH, on_sm_90(**figures), entry).passed == passes


def test_a_ceiling_excuses_no_lost_target_no_code_and_no_doubt(review):
    entry = "accept = { stack = 96 }"
    assert not review(BOTH, BOTH | {"sm_90": {"other": PLAIN["other"]}}, entry)
    assert not review(BOTH, on_sm_90(stack=96), entry, fail_on="code")
    assert (
        review({"sm_80 ptx": PLAIN}, {"sm_80 ptx": PLAIN | {"k": kernel("b")}}, entry).answer == "not known"
    )


def test_a_figure_cannot_creep_past_its_ceiling(review):
    assert review(on_sm_90(stack=96), on_sm_90(stack=104))
    assert not review(on_sm_90(stack=96), on_sm_90(stack=104), "accept = { stack = 96 }")
    assert review(on_sm_90(stack=112), on_sm_90(stack=104), "accept = { stack = 96 }")
    assert review(on_sm_90(stack=96), on_sm_90(stack=104), "accept = { stack = 96 }", accept="k@sm_90")


def test_the_report_shows_the_target_that_is_not_excused(tmp_path):
    new = {"sm_80": PLAIN | {"k": kernel("b", stack=64)}, "sm_90": PLAIN | {"k": kernel("b", stack=512)}}
    outcome = run_equiv("review", *write_sides(tmp_path, BOTH, new), "--accept", "k@sm_90")
    assert outcome.status == 1
    assert re.search(r"k +sm_80 .*0 -> 64 B\n", outcome.out)
    assert "to accept    --accept k@sm_80\n" in outcome.out


def test_the_report_shows_the_loss_that_is_not_excused(review):
    new = on_sm_90(stack=96, registers=128)
    result = review(BOTH, new, "accept = { stack = 96 }", fail_on="stack,occupancy")
    assert (result.passed, result.details.kernels[0].outcome) == (False, "occupancy")
    assert not result.details.warnings


def test_a_dropped_target_is_accepted_alone(tmp_path):
    old, new = BOTH | {"sm_110": PLAIN}, BOTH | {"sm_90": {"k": PLAIN["k"]}}
    sides = write_sides(tmp_path, old, BOTH)
    assert "to accept    --accept '*@sm_110'\n" in run_equiv("review", *sides).out
    assert equiv.review(*sides, accept="*@sm_110")
    assert not equiv.review(*sides, accept="k@sm_110")
    assert not equiv.review(*write_sides(tmp_path, old, new), accept="*@sm_110")


def test_the_headline_starts_with_what_fails(tmp_path):
    sides = write_sides(tmp_path, BOTH | {"sm_110": PLAIN}, on_sm_90(stack=8))
    assert run_equiv("review", *sides).out.startswith("WORSE  sm_110 dropped; 1 kernel has more stack")
    assert "; sm_110 dropped (accepted)" in run_equiv("review", *sides, "--accept", "*@sm_110").out


def test_reasons_reach_every_report_as_text(tmp_path, policy):
    policy.write_text('[[kernel]]\nname = "k"\naccept = { stack = 96 }\nreason = "Faster, says @someone"')
    sides = write_sides(tmp_path, BOTH, on_sm_90(stack=96))
    screen, markdown, document = (
        run_equiv("review", *sides, "--format", it) for it in ("text", "markdown", "json")
    )
    assert "  reason       k: Faster, says @someone\n" in screen.out
    assert "Faster, says `@someone`" in markdown.out
    assert [(it["accepted"], it["reasons"]) for it in document.json["kernels"]] == [
        (True, ["Faster, says @someone"])
    ]


def test_an_entry_that_does_nothing_is_a_warning(review):
    assert list_warnings(review(BOTH, on_sm_90(stack=96), "accept = { stack = 96 }")) == []
    assert list_warnings(review(BOTH, on_sm_90(), "accept = { stack = 96 }")) == ["idle-accept"]
    assert list_warnings(review(BOTH, on_sm_90(), 'accept = true\ntarget = "sm_80"', target="sm_90")) == []
    assert list_warnings(review(BOTH, on_sm_90(), "block-size = 64")) == []
    assert list_warnings(review(*[{"sm_80": {"j": kernel()}}] * 2, "block-size = 64")) == ["idle-accept"]


def test_a_block_size_is_for_its_kernel_alone(review, tmp_path, policy):
    new = {"sm_80": {name: kernel("b", shared=20_000) for name in PLAIN}}
    assert review({"sm_80": PLAIN}, new)
    assert review({"sm_80": PLAIN}, new, "block-size = 64").slower == {"k"}
    rows = equiv.kernels(tmp_path / "new.json", config=policy)
    assert {row.name: row.block for row in rows} == {"k": 64, "other": 256}
    findings = equiv.check(tmp_path / "new.json", at_least="occupancy=50%", config=policy).details.findings
    assert [finding.kernel for finding in findings] == ["k"]


def test_a_block_size_decides_whether_a_kernel_can_be_launched(tmp_path, policy):
    build = write_build(tmp_path / "new.json", {"lib.so": on_sm_90(registers=128)})
    for size, passes in ((512, True), (1024, False)):
        policy.write_text(f'[[kernel]]\nname = "k"\nblock-size = {size}')
        assert equiv.check(build, gpus="H100", config=policy).passed == passes


@pytest.mark.parametrize(
    ("entry", "passes"),
    [
        ("accept = { stack = 96, registers = 64 }", True),
        ("accept = { stack = 96 }", False),
        ("accept = { stack = 95, registers = 64 }", False),
        ('accept = true\ntarget = "sm_90"', True),
        ('accept = true\ntarget = "sm_80"', False),
    ],
)
def test_check_keeps_to_the_same_entries(tmp_path, policy, entry, passes):
    build = write_build(tmp_path / "new.json", {"lib.so": on_sm_90(stack=96, registers=64)})
    policy.write_text(f'[check]\nat-most = {{ stack = 0, registers = 32 }}\n[[kernel]]\nname = "k"\n{entry}')
    assert run_equiv("check", build).status == (0 if passes else 1)


def test_check_excuses_a_kernel_on_one_gpu(tmp_path):
    build = write_build(
        tmp_path / "new.json",
        {
            "a.so": {"sm_80": {"k": kernel()}},
            "b.so": {"sm_75": {"j": kernel()}, "sm_80": {"j": kernel()}, "sm_90": {"j": kernel()}},
        },
    )
    outcome = run_equiv("check", build, "--gpus", "T4,A100,H100", "--accept", "k@sm_90")
    assert (outcome.status, "to accept    --accept k@sm_75\n" in outcome.out) == (1, True)
    assert equiv.check(build, gpus="T4,A100,H100", accept=["k@sm_90", "k@sm_75"])


def test_advice_leaves_out_namesakes(tmp_path):
    names = ["_Z1kIiEvv", "_Z1kIfEvv", "_Z1jPi", "_Z1jPf", "_Z1mIiEvv", "_Z1mIfEvv"]
    old = {name: kernel(name) for name in names}
    new = old | {name: kernel(name, stack=96) for name in (names[0], names[2], *names[4:])}
    screen = run_equiv("review", *write_sides(tmp_path, {"sm_80": old}, {"sm_80": new})).out
    assert sorted(shlex.split(re.search("to accept (.*)", screen)[1])[1::2]) == ["j(int*)", "k<int>", "m"]


QUESTIONS = [
    *(
        pytest.param(["review", *get_sides(case)[::step], *flags], id=f"{case} {step} {flags}")
        for case in CASES
        if CASES[case]["verdict"] == "differing"
        for step, flags in ((1, []), (-1, ["--fail-on=stack,occupancy,registers,shared,target,removed"]))
    ),
    ["check", SAMPLE, "--at-most", "registers=16,stack=0,spills=0,shared=0", "--at-least", "occupancy=90%"],
]


@pytest.mark.parametrize("question", QUESTIONS)
def test_the_entries_that_a_report_prints_can_be_pasted(policy, question):
    policy.write_text("")
    before = run_equiv(*question, "-v")
    assert bool(get_entries(before.out)) == (before.status == 1)
    policy.write_text(get_entries(before.out))
    after = run_equiv(*question)
    assert (after.status != 1, after.err, "excuses nothing" in after.out) == (True, "", False)


def test_a_shortened_name_is_a_glob():
    symbols = [
        f"_ZN4some9namespace20a_rather_long_kernelINS0_4tileILi{rows}ELi8EEEA3_fNS0_22a_long_policy_of_loadsEEEvv"
        for rows in (16, 32, 64)
    ]
    names = {symbol: get_short_name(symbol) for symbol in symbols}
    for labels in (label_apart(names.values()), *(shorten_apart(names.values(), it) for it in (12, 44, 80))):
        for symbol, name in names.items():
            assert symbol != name != labels[name]
            assert KernelGlobs(labels[name]).matches(symbol), labels[name]
    assert KernelGlobs(get_family(symbols[0])).select(symbols) == set(symbols)
    assert KernelGlobs(label_apart(names.values())[names[symbols[0]]]).select(symbols) == {symbols[0]}


class TestOneTarget:
    def test_a_local_build_is_judged_on_its_own_target(self, tmp_path):
        sides = write_sides(tmp_path, BOTH | {"sm_90 ptx": PLAIN}, {"sm_90": PLAIN})
        assert "pass --target sm_90\n" in run_equiv("review", *sides).out
        assert equiv.review(*sides, target="sm_90")
        assert not equiv.review(*sides, target="sm_90,compute_90")
        assert not equiv.review(*sides, target="sm_80,sm_90")

    def test_it_fails_there_and_nowhere_else(self, review):
        assert not review(BOTH, on_sm_90(stack=96), target="sm_90")
        assert review(BOTH, on_sm_90(stack=96), target="8.0")
        assert not review(BOTH, {"sm_90 ptx": PLAIN}, target="sm_90")

    @pytest.mark.parametrize(("target", "side"), [("sm_86", "old"), ("hopper", "old"), ("sm_80", "new")])
    def test_a_side_must_have_it(self, review, target, side):
        with pytest.raises(equiv.EquivError, match=f"{side}.json has no code for the target {target}"):
            review(BOTH, {"sm_90": PLAIN}, target=target)
