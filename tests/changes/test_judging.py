"""What fails a review, what passes, and what is not known."""

import pickle

import pytest

import equiv
from equiv.model import Role
from tests.support import CASES, GOLDEN, get_sides, make_sides, run_equiv
from tests.support.code import CHANGED, NEW, OLD
from tests.support.kernel_builds import kernel, list_warnings, write_build
from tests.support.made_up_builds import write_pair

STRICT = "stack,occupancy,target"
ALL = "slower,stack,occupancy,target,registers,shared,removed,code"


@pytest.mark.parametrize(
    ("after", "failing"),
    [
        ({"stack": 48}, {"stack"}),
        ({"stack": 56}, {"stack", "slower"}),
        ({"local": 8}, {"stack"}),
        ({"dynamic_stack": 1}, {"stack", "slower"}),
        ({"registers": 33}, {"registers", "occupancy"}),
        ({"registers": 64}, {"registers", "occupancy", "slower"}),
        ({"shared": 1024}, {"shared"}),
        ({"shared": 40_000}, {"shared", "occupancy", "slower"}),
        ({"launch_bound": 768}, set()),
        ({"code": "b"}, set()),
        ({"metadata": "unexplained"}, set()),
    ],
)
def test_each_finding_fails_only_when_asked_for(review, after, failing):
    sides = {"sm_80": {"k": kernel()}}, {"sm_80": {"k": kernel(**after)}}
    assert {name for name in ALL.split(",") if not review(*sides, fail_on=name)} == failing | {"code"}
    is_worse = bool(failing & {"stack", "occupancy"})
    result = review(*sides)
    assert result.worse == ({"k"} if is_worse else set())
    assert (result.passed, result.slower) == ((False, {"k"}) if "slower" in failing else (True, set()))
    back = review(*reversed(sides))
    assert (back.passed, back.better) == (True, {"k"} if is_worse else set())


def test_occupancy_that_is_given_up_to_shed_a_stack_is_not_slower(review):
    sides = {"sm_80": {"k": kernel(stack=64)}}, {"sm_80": {"k": kernel("b", registers=128)}}
    assert (review(*sides).passed, review(*sides, fail_on=STRICT).passed) == (True, False)


@pytest.mark.parametrize(("after", "fails"), [((0, 48), False), ((104, 0), True)])
def test_only_spills_of_vector_registers_count_and_compare_agrees(tmp_path, after, fails):
    sides = [
        write_build(
            tmp_path / f"{vector}.json",
            {
                "a.co": {
                    "gfx90a amdgpu": {"k": kernel(vector, vgprs=32, vgpr_spills=vector, sgpr_spills=scalar)}
                }
            },
        )
        for vector, scalar in ((100, 0), after)
    ]
    assert [equiv.review(*sides, fail_on=name).passed for name in ("stack", "slower")] == [not fails] * 2
    assert ("spills grew" in run_equiv("compare", *sides).out) == fails


def test_a_side_with_no_launch_bound_is_judged_at_the_other_sides(review):
    sides = {"sm_80": {"k": kernel(shared=12_000, launch_bound=64)}}, {"sm_80": {"k": kernel(shared=24_000)}}
    assert (review(*sides).worse, review(*sides).better) == ({"k"}, set())


def test_a_gain_on_one_target_does_not_pay_for_a_loss_on_another(review):
    result = review(
        {"sm_80": {"k": kernel(stack=64)}, "sm_90": {"k": kernel()}},
        {"sm_80": {"k": kernel()}, "sm_90": {"k": kernel(stack=8)}},
    )
    assert (result.worse, result.better, result.details.kernels[0].worst.target) == ({"k"}, set(), "sm_90")


def test_an_added_kernel_grows_from_zero(review):
    old = {"sm_80": {"k": kernel(stack=64)}}
    result = review(old, {"sm_80": {"other": kernel("b", stack=8)}})
    assert (result.worse, result.added, result.removed) == ({"other"}, {"other"}, {"k"})
    assert (result.passed, result.details.kernels[0].outcome) == (True, "new-stack")
    calm = {"sm_80": {"other": kernel("b", registers=200)}}
    assert [review(old, calm, fail_on=name).passed for name in (None, "removed", "code")] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(("stack", "passes"), [(64, True), (72, False)])
def test_a_new_target_is_held_against_the_kernels_other_targets(review, stack, passes):
    old = {"sm_80": {"k": kernel(stack=64)}}
    result = review(old, old | {"sm_90": {"k": kernel("b", stack=stack)}}, fail_on=STRICT)
    assert (result.passed, result.added) == (passes, set())


def test_one_more_copy_is_no_change_and_one_more_variant_is(review):
    old = {"a.so": {"sm_80": {"k": kernel(stack=64)}}}
    more = old | {"b.so": old["a.so"]}
    assert review(old, more, fail_on=ALL)
    assert review(more, old, fail_on=ALL)
    variant = old | {"b.so": {"sm_80": {"k": kernel("b", stack=8)}}}
    assert not review(old, variant, fail_on="code")
    assert not review(variant, old, fail_on="removed")


K = {"k": kernel()}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"sm_80": K, "sm_90": K}, {"sm_80": K}),
        ({"sm_90": K, "sm_90 ptx": K}, {"sm_90": K}),
        ({"sm_90": K, "sm_90 ptx": K}, {"sm_90 ptx": K}),
        ({"sm_80": K, "sm_90 ptx": K}, {"sm_80": K}),
        ({"sm_80": K}, {"sm_90": {"unrelated": kernel("b")}}),
        ({"sm_80": K, "sm_90": K}, {"sm_80": {"renamed": kernel()}}),
        (
            {"a.so": {"sm_80": K, "sm_90": K}, "b.so": {"sm_80": K, "sm_90": K}},
            {"a.so": {"sm_80": K}, "b.so": {"sm_80": K, "sm_90": K}},
        ),
    ],
    ids=["dropped", "ptx", "only-ptx", "ptx-target", "all-new", "renamed", "one-file"],
)
def test_lost_targets(review, old, new):
    result = review(old, new)
    assert (result.answer, result.worse) == ("failed", set())
    assert review(old, new, fail_on="stack,occupancy")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"sm_90": K}, {"sm_90a": K}),
        ({"sm_100a": K}, {"sm_100f": K}),
        ({"sm_80": K, "sm_86": K}, {"sm_80": K}),
        ({"sm_80": K, "sm_80 ptx": K, "sm_90": K, "sm_90 ptx": K}, {"sm_80": K, "sm_90": K, "sm_90 ptx": K}),
    ],
)
def test_a_target_whose_gpus_run_other_machine_code_is_no_loss(review, old, new):
    assert review(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"sm_90": K}, {"sm_90": K, "sm_90a": {"k": kernel("b", registers=168)}}),
        (
            {"sm_80": {"k": kernel("b", registers=168)}, "sm_86": K},
            {"sm_80": {"k": kernel("b", registers=168)}},
        ),
    ],
    ids=["added", "dropped"],
)
def test_a_gpu_that_now_runs_a_heavier_image_is_worse(review, old, new):
    result = review(old, new)
    assert (result.passed, result.worse, result.code_changed) == (False, {"k"}, set())


def test_a_changed_kernel_needs_figures_on_some_target(review):
    old, new = {"sm_90 ptx": K}, {"sm_90 ptx": {"k": kernel("b")}}
    answers = [review(old, new, fail_on=name).answer for name in (None, "target,removed", "stack,code")]
    assert answers == ["not known", "passed", "failed"]
    assert review(old, new, accept="k")
    assert review(old | {"sm_80": K}, new | {"sm_80": K}).code_changed == {"k"}
    assert review(old | {"sm_80": K}, new | {"sm_80": K})


def test_a_changed_function_counts_as_code_and_needs_figures_too(review):
    def build(label, code):
        return {label: K | {"callee": kernel(code, Role.FUNCTION)}}

    assert review(build("sm_90 ptx", "b"), build("sm_90 ptx", "c")).answer == "not known"
    sides = build("sm_90", "b"), build("sm_90", "c")
    assert review(*sides)
    assert not review(*sides, fail_on="code")
    assert not review(*sides, fail_on="code", kernel="k")
    assert review(*sides, fail_on="code", accept="callee")


def calling(frame, name="callee", **figures):
    function = kernel(frame, Role.FUNCTION, stack=frame)
    return {"sm_80": {"k": kernel(**figures), "plain": kernel("p"), name: function}}


@pytest.mark.parametrize("name", ["callee", "renamed"])
@pytest.mark.parametrize("code", ["a", "edited"])
def test_a_functions_frame_counts_against_a_kernel_with_a_dynamic_stack(review, name, code):
    sides = calling(32, dynamic_stack=1), calling(1032, name, code=code, dynamic_stack=1)
    result = review(*sides)
    assert (result.passed, result.worse) == (False, {"k"})
    assert result.details.kernels[0].worst.cost.growth == 1000
    assert review(*reversed(sides))
    assert review(*sides, accept="k")
    assert review(*sides, fail_on="occupancy")


def test_a_functions_frame_does_not_count_against_other_kernels(review):
    assert review(calling(32), calling(1032), fail_on=STRICT)


@pytest.mark.parametrize(("registers", "answer"), [(40, "not known"), (32, "passed"), (24, "passed")])
def test_a_target_with_no_occupancy_table(review, registers, answer):
    result = review({"sm_990": K}, {"sm_990": {"k": kernel("b", registers=registers)}})
    assert (result.answer, list_warnings(result)) == (answer, ["occupancy-not-judged"])


@pytest.mark.parametrize(
    ("after", "answer"),
    [
        ({"registers": 24}, "not known"),
        ({"registers": 64}, "not known"),
        ({"registers": 64, "stack": 64}, "failed"),
    ],
)
def test_format_1_cannot_tell_the_occupancy_of_a_changed_kernel(tmp_path, after, answer):
    old = write_build(tmp_path / "old.json", {"a.so": {"sm_80": {"k": kernel(registers=28)}}}, False)
    new = write_build(tmp_path / "new.json", {"a.so": {"sm_80": {"k": kernel("b", **after)}}})
    result = equiv.review(old, new)
    assert (result.answer, list_warnings(result)) == (answer, ["occupancy-not-judged", "figures-not-known"])


def test_two_snapshots_of_format_1(tmp_path):
    sides = write_pair(tmp_path, changed=["k"])
    outcome = run_equiv("review", *sides)
    assert (outcome.status, "occupancy not judged" in outcome.out) == (2, True)
    assert "To judge the rest, pass --fail-on stack,target" in outcome.out
    assert run_equiv("review", *sides, "--fail-on", "stack,target").status == 0


def test_accept_keeps_the_finding_and_warns_when_idle():
    result = equiv.review(*reversed(CHANGED), accept=["pick", "other"])
    assert (result.passed, result.worse) == (True, {"pick"})
    assert [warning.message.split()[:2] for warning in result.details.warnings] == [["--accept", "other"]]


def test_kernel_narrows_and_must_match():
    assert equiv.review(*reversed(CHANGED), kernel="other").worse == set()
    assert not equiv.review(*reversed(CHANGED), kernel="pi*")
    with pytest.raises(equiv.EquivError, match="--kernel nothing matches no kernel"):
        equiv.review(*CHANGED, kernel=["pick", "nothing"])


@pytest.mark.parametrize("options", [{"fail_on": "spill"}, {"fail_on": []}, {"block_size": 0}])
def test_bad_options_raise(options):
    with pytest.raises(equiv.EquivError):
        equiv.review(*CHANGED, **options)


@pytest.mark.parametrize(
    "broken", [{}, {"k.fatbin": OLD[:-100]}, {"k.fatbin": b"text"}], ids=["none", "cut", "text"]
)
def test_what_was_not_read_is_not_known(tmp_path, broken):
    sides = make_sides(tmp_path, {"k.fatbin": OLD}, broken)
    for result in (equiv.review(*sides), equiv.review(*reversed(sides), fail_on=ALL, accept="*")):
        assert (result.answer, result.worse, result.removed) == ("not known", set(), set())


def test_a_failure_outranks_what_is_not_known(tmp_path):
    sides = make_sides(tmp_path, {"k.fatbin": NEW}, {"k.fatbin": OLD, "cut.fatbin": OLD[:-100]})
    assert equiv.review(*sides).answer == "failed"
    assert equiv.review(*sides, accept="pick").answer == "not known"
    assert equiv.review(*sides, accept="pick", exclude="cut*")


def test_a_sealed_image_that_differs_or_is_new_is_not_known(tmp_path):
    left, right = get_sides("cuda-lto-only-change")
    assert equiv.review(left, right).answer == "not known"
    more = {path.name: path.read_bytes() for path in right.iterdir()}
    sides = make_sides(tmp_path, {"k.fatbin": OLD}, {"k.fatbin": OLD} | more)
    assert equiv.review(*sides).answer == "not known"
    assert equiv.review(*sides, subset=True)


# In each, only names, places, stamps or debug information differ, or something is gone.
SAME_CODE = {"cuda-hash-like-name", "hip-diff-stripped", "sycl-aot-device-dropped"}


@pytest.mark.parametrize("case", CASES)
def test_fail_on_code_passes_only_the_same_code(case):
    result = equiv.review(*get_sides(case), fail_on="code")
    if CASES[case]["verdict"].endswith("identical"):
        assert equiv.review(*get_sides(case), fail_on=ALL)
    else:
        assert result.passed == (case in SAME_CODE)


def test_real_upgrades():
    result = equiv.review(*get_sides("cuda-review-upgrade"))
    assert (result.worse, result.code_changed) == ({"_Z5scalePfi"}, {"_Z4blurPfi"})
    assert pickle.loads(pickle.dumps(result)) == result
    assert equiv.review(*get_sides("hip-review-occupancy")).worse == {"_Z5scalePfi"}
    assert equiv.review(*get_sides("sycl-aot-device-dropped")).answer == "failed"


def test_the_block_size_counts_where_there_is_no_launch_bound(review):
    sides = {"sm_80": K}, {"sm_80": {"k": kernel(registers=64)}}
    assert [review(*sides, block_size=size).passed for size in (32, 256)] == [True, False]


def test_a_path_map_applies():
    sides, path_map = get_sides("cuda-path-map"), CASES["cuda-path-map"]["path_map"]
    assert not equiv.review(*sides, fail_on="code")
    assert equiv.review(*sides, fail_on="code", path_map=path_map)


def test_assert_not_worse_carries_the_text_report():
    assert equiv.assert_not_worse(*CHANGED).better == {"pick"}
    with pytest.raises(AssertionError) as failure:
        equiv.assert_not_worse(*reversed(CHANGED))
    assert f"{failure.value}\n" == run_equiv("review", *reversed(CHANGED)).out


def test_a_takeover_is_judged_where_the_containers_share_no_target(review):
    assert review({"sm_100a": K}, {"sm_100f": {"k": kernel("b", registers=168)}}).slower == {"k"}


@pytest.mark.parametrize(
    ("machine_code", "answer"),
    [({"sm_80": K}, "not known"), ({"sm_90": K}, "passed")],
    ids=["alone", "fallback"],
)
def test_a_register_cap_in_ptx_counts_only_where_a_gpu_compiles_it(review, machine_code, answer):
    capped = {"sm_90 ptx": {"k": kernel(register_cap=24)}}
    assert review(machine_code | {"sm_90 ptx": K}, machine_code | capped).answer == answer


def make_counters(first, second, order=(0, 1)):
    names = first, second
    text = ".version 8.0\n.target sm_80\n.address_size 64\n"
    text += "".join(f".global .align 4 .u32 {name};\n" for name in names)
    body = "".join(f"st.global.u32 [{names[index]}], {value};\n" for value, index in enumerate(order))
    return text + f".visible .entry k()\n{{\n{body}ret;\n}}\n"


@pytest.mark.parametrize(
    ("new", "passes"),
    [
        (make_counters("found", "lost"), True),
        (make_counters("hits", "lost"), True),
        (make_counters("hits", "misses", (1, 0)), False),
        (make_counters("hits", "lost", (1, 0)), False),
    ],
    ids=["both renamed", "one renamed", "traded", "renamed and traded"],
)
def test_like_variables_may_be_renamed_but_not_trade_places(tmp_path, new, passes):
    sides = make_sides(tmp_path, {"k.ptx": make_counters("hits", "misses").encode()}, {"k.ptx": new.encode()})
    assert equiv.review(*sides, fail_on="code").passed == passes


def test_the_code_object_version_counts_against_a_snapshot_of_format_1():
    snapshot = GOLDEN / "samples/hip-diff-code-object-version-format-1.json"
    left, right = get_sides("hip-diff-code-object-version")
    assert equiv.review(snapshot, left, fail_on="code")
    assert "code object version" in run_equiv("review", snapshot, right, "--fail-on", "code").out
