"""`equiv show` with no toolchain. Stand-ins play the disassemblers; tests/live has the real ones."""

import json
import re
import shlex
import shutil
import sys
from importlib import resources

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

import equiv
from equiv import api
from equiv.results.changes import Status
from equiv.results.show import KernelVerdict
from equiv.show import disassemblers, line_diff
from equiv.show.line_diff import align, align_code, get_hunks
from equiv.show.opcodes import classify
from scripts.benchmark.growth_inputs import KERNEL, changed_files
from tests.support import CASES, GOLDEN, get_sides, make_tree, run_equiv

DIFFERING = [case for case, expected in CASES.items() if expected["verdict"] == "differing"]
FRAME = (*get_sides("cuda-stack-frame"), "pick")
SCORE = (*get_sides("hip-diff-constant"), "offset")
SCALE_INT, SCALE_FLOAT, NESTED_SCALE = "_Z5scalePi", "_Z5scalePf", "_ZN2ns5scaleILi2EEEvPi"


@pytest.fixture(autouse=True)
def tools(tmp_path, monkeypatch):
    """The only folder on PATH. Returns a function that puts a Python script there."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr("equiv.show.disassemblers._WHEELS", {"nvdisasm": "made-up-nvdisasm"})

    def install(name, source):
        (folder / name).write_text(f"#!{sys.executable} -S\nimport os, sys, time\n{source}\n")
        (folder / name).chmod(0o755)

    return install


def make_ptx(kernels, target="sm_80", rest=""):
    entries = "".join(f".visible .entry {name}()\n{{\n{body}\nret;\n}}\n" for name, body in kernels.items())
    return f".version 8.0\n.target {target}\n.address_size 64\n{rest}\n{entries}"


def write_sides(folder, left, right):
    """Each side is one PTX text, or several by file name."""
    for side, files in (("left", left), ("right", right)):
        (folder / side).mkdir()
        for name, text in (files if isinstance(files, dict) else {"k.ptx": files}).items():
            (folder / side / name).write_text(text, encoding="utf-8")
    return folder / "left", folder / "right"


def store(value):
    return f"st.global.u32 [%rd1], {value};"


def get_marked(report):
    return [line for line in report.splitlines() if re.match(r"[-+](?!--|\+\+)", line)]


@pytest.mark.parametrize("case", DIFFERING)
def test_agrees_with_compare(case):
    comparison = equiv.compare(*get_sides(case))
    for change in comparison.details.changes:
        shown = api.show(*get_sides(case), change.first_symbol)
        assert shown.verdict is KernelVerdict.CHANGED
        changed = {site for site in change.sites if site.status is Status.CHANGED}
        assert {site for site in shown.sites if site.status is Status.CHANGED} == changed
        assert {
            (place.kind, place.target, diff.category)
            for diff, places in shown.diffs.items()
            for place in places
            if diff.hunks
        } == {(site.kind, site.target, category) for site in changed for category in site.categories}
    for symbol in sorted(comparison.left.kernels - comparison.changed_kernels)[:1]:
        assert not api.show(*get_sides(case), symbol).diffs
    hints = re.findall(r"equiv (show .*)", run_equiv("compare", *get_sides(case)).out)
    kernels = [
        change for change in comparison.details.changes if change.first_symbol in comparison.changed_kernels
    ]
    assert hints or not any(site.status is Status.CHANGED for change in kernels for site in change.sites)
    for outcome in (run_equiv(*shlex.split(hint)) for hint in hints):
        assert outcome.status == 1
        assert get_marked(outcome.out)


@pytest.mark.parametrize("case", ["cuda-module-id", "hip-rdc-internal-names", "sycl-aot-fat-uid"])
def test_every_spelling_of_an_equivalent_kernel_is_unchanged(case):
    comparison = equiv.compare(*get_sides(case))
    symbols = comparison.left.kernels | comparison.right.kernels
    assert {run_equiv("show", *get_sides(case), symbol).status for symbol in symbols} == {0}


def test_the_right_spelling_of_a_changed_kernel_is_changed(tmp_path):
    left, right = (f"_ZN36_GLOBAL__N__{id}_4_k_cu_000000012upEPi" for id in ("11111111", "22222222"))
    sides = write_sides(tmp_path, make_ptx({left: store(1)}), make_ptx({right: store(2)}))
    for name in (left, right, "up"):
        assert get_marked(run_equiv("show", *sides, name).out) == [f"-{store(1)}", f"+{store(2)}"]


class TestNames:
    @pytest.fixture
    def sides(self, tmp_path):
        same = {SCALE_INT: "", "blur": "", "tile_a": "", "tile_b": "", "fill_a": ""}
        changed = (SCALE_FLOAT, NESTED_SCALE, "blur_rows", "fill_b", "mix_a", "mix_b")
        rest = ".visible .func helper()\n{\nret;\n}\n.global .u32 gain = %d;\n.global .u32 bias = 1;"
        texts = (make_ptx(same | dict.fromkeys(changed, store(n)), rest=rest % n) for n in (1, 2))
        return write_sides(tmp_path, *texts)

    @pytest.mark.parametrize(
        ("name", "symbol", "finding"),
        [
            (SCALE_INT, SCALE_INT, "unchanged"),
            ("scale(int*)", SCALE_INT, "unchanged"),
            ("scale(int *)", SCALE_INT, "unchanged"),
            ("scale", SCALE_FLOAT, "changed"),
            ("ns::scale", NESTED_SCALE, "changed"),
            ("ns::scale<2>", NESTED_SCALE, "changed"),
            ("ns::scale<2>(int*)", NESTED_SCALE, "changed"),
            ("void ns::scale<2>(int*)", NESTED_SCALE, "changed"),
            ("blur", "blur", "unchanged"),
            ("rows", "blur_rows", "changed"),
            ("fill", "fill_b", "changed"),
            ("helper", "helper", "unchanged"),
            ("help", "helper", "unchanged"),
            ("gain", "gain", "changed"),
            ("bias", "bias", "unchanged"),
        ],
    )
    def test_finds(self, sides, name, symbol, finding):
        shown = api.show(*sides, name)
        assert (shown.subject.symbol, shown.verdict) == (symbol, finding)

    @pytest.mark.parametrize("name", ["mix", "tile"])
    def test_lists_the_candidates(self, sides, name):
        status, out, err = run_equiv("show", *sides, name)
        assert (status, out) == (2, "")
        assert re.findall(r"(?m)^  (\w+)", err) == [f"{name}_a", f"{name}_b"]

    def test_suggests(self, sides):
        status, _, err = run_equiv("show", *sides, "Blur_Row")
        assert status == 2
        assert err.splitlines()[1] == "  blur_rows  (changed kernel)"

    def test_says_what_an_unchanged_kernel_may_depend_on(self, sides):
        status, out, _ = run_equiv("show", *sides, "blur")
        assert status == 0
        assert "1 device variable" in out

    @pytest.mark.parametrize("name", ["", " ", "(", "zzzzzz", "\udcff", "a\\[*"])
    def test_refuses(self, sides, name):
        status, _, err = run_equiv("show", *sides, name)
        assert (status, err.startswith("equiv: ")) == (2, True)


def test_the_hint_avoids_an_unchanged_namesake_and_keeps_the_options(tmp_path):
    left, right = (
        {"k.ptx": make_ptx({SCALE_INT: "", NESTED_SCALE: store(n)}), "old.ptx": make_ptx({NESTED_SCALE: old})}
        for n, old in ((1, store(7)), (2, store(8)))
    )
    report = run_equiv("compare", *write_sides(tmp_path, left, right), "--exclude", "old*").out
    (hint,) = re.findall(r"equiv (show .*)", report)
    assert get_marked(run_equiv(*shlex.split(hint)).out) == [f"-{store(1)}", f"+{store(2)}"]


class TestFollowing:
    def test_a_renamed_kernel_goes_by_either_name(self, tmp_path):
        sides = write_sides(tmp_path, make_ptx({SCALE_INT: store(1)}), make_ptx({SCALE_FLOAT: store(2)}))
        for name in (SCALE_INT, SCALE_FLOAT, "scale", "scale(float*)"):
            status, out, _ = run_equiv("show", *sides, name)
            assert (status, get_marked(out)[:2]) == (1, [f"-{store(1)}", f"+{store(2)}"])
            assert "renamed to   scale(float*)" in out
        report = run_equiv("compare", *sides, "--format", "json").json
        assert report["changed_kernels"] == [SCALE_FLOAT, SCALE_INT]
        assert [
            (site["status"], site["renamed_from"], site["renamed_to"])
            for change in report["changes"]
            for site in change["sites"]
        ] == [("added", SCALE_INT, None), ("removed", None, SCALE_FLOAT)]

    def test_a_kernel_that_moved_to_a_new_file(self, tmp_path):
        kept, moved = {"kept": store(1)}, {"moved": store(2)}
        sides = write_sides(
            tmp_path, make_ptx(kept | moved), {"k.ptx": make_ptx(kept), "more.ptx": make_ptx(moved)}
        )
        assert run_equiv("compare", *sides).out.startswith("DIFFERING  1 kernel moved in k.ptx")
        shown = run_equiv("show", *sides, "moved", "--format", "json").json
        assert (shown["moved_to"], shown["diffs"]) == (["more.ptx"], [])

    def test_variants_in_unpaired_files_are_shown(self, tmp_path):
        left, right = (
            {f"{side}{n}.ptx": make_ptx({"k": store(f"{n}{digit}")}) for n in range(1, 70)}
            for side, digit in (("a", 1), ("b", 2))
        )
        assert len(get_marked(run_equiv("show", *write_sides(tmp_path, left, right), "k").out)) == 2 * 69

    def test_the_command_that_compare_prints_for_review_runs(self):
        (hint,) = re.findall(r"equiv (review .*)", run_equiv("compare", FRAME[1], FRAME[0]).out)
        assert run_equiv(*shlex.split(hint), "--format", "json").json["worse"] == ["pick"]


class TestKindOfChange:
    ADD, MULTIPLY = "add.s32 %r2, %r1, 1;", "@%p1 mul.lo.s32 %r3, %r1, 3;"

    @pytest.mark.parametrize(
        ("body", "words"),
        [
            ([MULTIPLY, ADD], "only scheduling"),
            ([ADD.replace("1;", "2;"), MULTIPLY], "the same opcodes with other operands"),
            ([ADD, "$L__BB0_1:", ADD], "added: 1 add.s32; removed: 1 mul.lo.s32"),
        ],
    )
    def test_of_ptx(self, tmp_path, body, words):
        texts = (make_ptx({"k": "\n".join(lines)}) for lines in ([self.ADD, self.MULTIPLY], body))
        assert words in run_equiv("show", *write_sides(tmp_path, *texts), "k").out.splitlines()[1]

    def test_waits_and_hints_are_scheduling(self):
        left = ["  FADD R0, R1.reuse, R2", "  s_waitcnt vmcnt(0)", ".L0:", "  NOP"]
        assert classify(left, ["  FADD R0, R1, R2", "  s_waitcnt vmcnt(1)"]).depth == "scheduling"

    def test_machine_code_is_not_guessed_at(self):
        assert run_equiv("show", *SCORE, "--format", "json").json["instructions"]["change"] == "unknown"


@pytest.mark.parametrize("arguments", [FRAME, (*get_sides("cuda-ptx-only-change"), "axpy")])
def test_json_has_the_keys_of_its_schema(arguments):
    schema = json.loads((resources.files("equiv") / "schemas/show.json").read_text())
    outcome = run_equiv("show", *arguments, "--format", "json")
    jsonschema.validate(outcome.json, schema)
    assert (outcome.status, outcome.json.keys()) == (1, schema["properties"].keys())
    assert any(hunk["lines"] for diff in outcome.json["diffs"] for hunk in diff["hunks"])


class TestTargets:
    @pytest.fixture
    def sides(self, tmp_path):
        def make(values):
            return {f"{name}.ptx": make_ptx({"k": store(n)}, name[:5]) for name, n in values.items()}

        left = {"sm_75": 1, "sm_80": 1, "sm_80_copy": 1, "sm_86": 1, "sm_90": 1}
        return write_sides(tmp_path, make(left), make(dict.fromkeys(left, 2) | {"sm_75": 1, "sm_90": 3}))

    def test_equal_diffs_are_shown_once(self, sides):
        out = run_equiv("show", *sides, "k").out
        assert get_marked(out) == [f"-{store(1)}", f"+{store(2)}", f"-{store(1)}", f"+{store(3)}"]
        assert "code of the ptx for sm_80, sm_86, in sm_80.ptx and 2 more" in out

    def test_narrows(self, sides):
        assert get_marked(run_equiv("show", *sides, "k", "--target", "sm_90").out)[1:] == [f"+{store(3)}"]
        assert run_equiv("show", *sides, "k", "--target", "sm_75").status == 0

    def test_names_the_targets_that_there_are(self, sides):
        status, _, err = run_equiv("show", *sides, "k", "--target", "sm_8")
        assert status == 2
        assert "sm_75, sm_80, sm_86, sm_90" in err

    def test_a_kernel_of_a_dropped_target_is_not_unchanged(self):
        status, out, _ = run_equiv("show", *get_sides("cuda-missing-arch"), "axpy")
        assert status == 1
        assert "only on the" in out


class TestWhatCannotBeTold:
    def test_a_problem_leaves_only_a_change_proven(self, tmp_path):
        sides = write_sides(tmp_path, *(make_ptx({"same": "", "other": store(n)}) for n in (1, 2)))
        (sides[1] / "cut.fatbin").write_bytes((FRAME[0] / "frame.fatbin").read_bytes()[:200])
        status, out, _ = run_equiv("show", *sides, "same")
        assert status == 2
        assert "cut.fatbin" in out
        assert run_equiv("show", *sides, "other").status == 1

    @pytest.mark.parametrize(
        "samples",
        [("lto-13.4-raw", "lto-12.2-raw"), ("tile-path-off", "tile-path-on")],
        ids=["sealed", "opaque"],
    )
    def test_an_image_that_is_not_cut_into_kernels_may_hold_the_kernel(self, tmp_path, samples):
        sides = write_sides(tmp_path, *[make_ptx({"same": ""})] * 2)
        for side, sample in zip(sides, samples, strict=True):
            shutil.copy(GOLDEN / f"samples/{sample}.fatbin", side / "other.fatbin")
        status, out, _ = run_equiv("show", *sides, "same")
        assert status == 2
        assert out.startswith("INCONCLUSIVE")

    def test_a_snapshot_gives_figures_and_no_diff(self, tmp_path):
        api.take_snapshot(FRAME[0], tmp_path / "left.json")
        status, out, _ = run_equiv("show", tmp_path / "left.json", *FRAME[1:])
        assert status == 2
        assert "stack frame 256 -> 32 bytes" in out
        assert "a snapshot holds no code" in out
        assert run_equiv("show", tmp_path / "left.json", FRAME[1], "other").out.startswith("UNCHANGED")

    def test_no_device_code(self, tmp_path):
        status, _, err = run_equiv("show", *write_sides(tmp_path, {}, {}), "k")
        assert status == 2
        assert "no device code" in err


class TestDisassemblers:
    def check_words(self, notice):
        status, out, _ = run_equiv("show", *FRAME)
        assert status == 1
        assert notice in out
        assert get_marked(out)[:2] == [
            "-  01017810 ffffff00 07ffe0ff 000fc600",
            "+  01017810 ffffffe0 07ffe0ff 000fc600",
        ]

    def test_none(self):
        self.check_words("nvdisasm is not on PATH")
        assert get_marked(run_equiv("show", *SCORE).out) == ["-  000003e8", "+  000003e9"]

    def test_one_in_a_wheel(self, tools, tmp_path, monkeypatch):
        self.check_words("pip install made-up-nvdisasm")
        tools("nvdisasm", "sys.exit('it was found')")
        files = {"METADATA": b"Name: made-up-nvdisasm", "RECORD": b"bin/nvdisasm,,"}
        make_tree(tmp_path / "made_up_nvdisasm-1.dist-info", files)
        monkeypatch.setenv("PATH", "")
        monkeypatch.syspath_prepend(tmp_path)
        self.check_words("nvdisasm failed: it was found")

    def test_one_that_fails(self, tools):
        tools("nvdisasm", r"sys.exit('no \x1b[31msuch target')")
        self.check_words(r"nvdisasm failed: no \x1b[31msuch target")

    def test_one_that_prints_something_else(self, tools):
        tools("nvdisasm", "print('hello')")
        self.check_words("nvdisasm failed: it printed no list of instructions")

    def test_one_that_hangs(self, tools, monkeypatch):
        monkeypatch.setattr(disassemblers, "_SECONDS_TO_START", 0.1)
        tools("nvdisasm", "time.sleep(600)")
        self.check_words("nvdisasm did not finish in time")

    def test_one_that_hides_the_difference(self, tools):
        tools(
            "nvdisasm",
            r"for at in range(0, os.stat(sys.argv[-1]).st_size, 16): print(f'/*{at:04x}*/ N\aP ;')",
        )
        assert get_marked(run_equiv("show", *FRAME).out)[:2] == [
            r"-  01017810 ffffff00 07ffe0ff 000fc600  N\x07P",
            r"+  01017810 ffffffe0 07ffe0ff 000fc600  N\x07P",
        ]

    def test_all_variants_share_one_run(self, tools, tmp_path):
        """Each instruction jumps to the next, so a branch reads the same wherever its code was put."""
        tools(
            "nvdisasm",
            f"print(file=open({str(tmp_path / 'runs')!r}, 'a'))\n"
            "for at in range(0, os.stat(sys.argv[-1]).st_size, 16): print(f'/*{at:04x}*/ BRA {at + 16:#x}')",
        )
        folder = changed_files(tmp_path, 3)
        out = run_equiv("show", folder / "left", folder / "right", KERNEL).out
        assert (tmp_path / "runs").read_text() == "\n"
        assert out.count("--- left .text (nvdisasm and words)") == 3
        assert [line.split("  ")[-1] for line in get_marked(out) if "BRA" in line] == ["BRA .L0"] * 6

    def test_a_versioned_name_stands_in_for_one_that_fails(self, tools):
        tools("llvm-objdump", "sys.exit(1)")
        tools("llvm-objdump-9", "sys.exit(1)")
        tools(
            "llvm-objdump-21", r"print('\tv_sum', sum(open(sys.argv[-1], 'rb').read()), '// 000000000000: 0')"
        )
        out = run_equiv("show", *SCORE).out
        assert "--- left .text (llvm-objdump-21)" in out
        assert "failed" not in out

    def test_spirv_needs_none(self):
        out = run_equiv("show", *get_sides("sycl-link-object-changed"), "Scale").out
        assert re.findall(r"(?m)^([-+]).* = IMul i32 %\d (i32:\d)", out) == [("-", "i32:3"), ("+", "i32:5")]


def test_text_from_a_binary_stays_text(tmp_path):
    sides = write_sides(tmp_path, make_ptx({"k": store(1)}), make_ptx({"k": store("\x9b2J\u202e")}))
    assert get_marked(run_equiv("show", *sides, "k").out)[1] == "+" + store(r"\x9b2J\u202e")


def test_a_long_initialiser_is_cut_into_rows(tmp_path):
    def make(last):
        return make_ptx({"k": ""}, rest=f".global .b8 table[1000] = {{{'7, ' * 999}{last}}};")

    marked = get_marked(run_equiv("show", *write_sides(tmp_path, make(1), make(2)), "table").out)
    assert marked == [f"- {'7, ' * 7}1}}", f"+ {'7, ' * 7}2}}"]


class TestAlignment:
    @staticmethod
    def make_chain(operations):
        """Each line takes a new register, and every tenth a new label, as a compiler numbers them."""
        return [
            line
            for n, operation in enumerate(operations)
            for line in (
                f"{operation} %r{n + 1}, %r{n};",
                *([f"bra $L__BB{n};", f"$L__BB{n}:"] if operation == "op0" else []),
            )
        ]

    @pytest.mark.parametrize("size", [100, 20_000])
    def test_one_new_instruction_marks_itself_and_its_reader(self, size):
        operations = [f"op{n % 10}" for n in range(size)]
        left, right = (
            self.make_chain(operations),
            self.make_chain([*operations[:15], "new", *operations[15:]]),
        )
        assert align_code(left, right).distance == 3

    @pytest.mark.parametrize(
        ("ours", "theirs"),
        [
            ("sub %r3, %r1, %r2;", "sub %r4, %r3, %r2;"),
            ("bra $L__BB1;", "bra $L__BB3;"),
            ('mov %r3, "%1";', 'mov %r4, "%2";'),
            ("mov %r3, %envreg1;", "mov %r4, %envreg2;"),
        ],
    )
    def test_renaming_hides_no_change(self, ours, theirs):
        left = ["$L__BB1:", "a %r1;", "b %r2, %r1;", "$L__BB2:", "c %r1, %r2;", "bra $L__BB2;", ours]
        right = [
            "new;",
            "$L__BB2:",
            "a %r2;",
            "b %r3, %r2;",
            "$L__BB3:",
            "c %r2, %r3;",
            "bra $L__BB3;",
            theirs,
        ]
        (hunk,) = get_hunks(align_code(left, right))
        assert [line for line in hunk.lines if line.startswith("-")] == [f"-{ours}"]

    def test_a_change_of_numbers_alone_is_shown(self):
        assert align_code(["a %r1;"], ["a %r2;"]).distance == 2

    @given(
        st.lists(st.sampled_from("abc"), max_size=60),
        st.lists(st.sampled_from("abc"), max_size=60),
        st.booleans(),
    )
    def test_the_hunks_turn_the_left_into_the_right(self, left, right, is_large):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(line_diff, "_MOST_CELLS", 0 if is_large else 10_000)
            hunks = get_hunks(align(left, right))
        patched = list(left)
        for hunk in reversed(hunks):
            place = slice(hunk.left.start, hunk.left.stop)
            assert patched[place] == [line[1:] for line in hunk.lines if line[0] != "+"]
            patched[place] = [line[1:] for line in hunk.lines if line[0] != "-"]
            assert patched[place.start :][: len(hunk.right)] == right[hunk.right.start : hunk.right.stop]
        assert patched == right
