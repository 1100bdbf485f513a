"""What goes wrong on an ordinary day. Each fault is set off at a fixed point of the run, never by a clock."""

import gzip
import json
import os
from pathlib import Path
from xml.etree import ElementTree

import pytest

import equiv
from scripts.samples.packages import make_tar
from tests.support import get_sides, make_tree, run_equiv
from tests.support.code import PACKED, RAW
from tests.support.processes import finish, start_equiv

BEFORE, AFTER = ((side / "axpy.fatbin").read_bytes() for side in get_sides("cuda-one-constant-one-arch"))
RAW_FILE = get_sides("cuda-size-vs-none")[1] / "axpy.fatbin"
FORMATS = ("text", "json", "markdown", "junit", "html")

# Root reads any file, until it gives up its capabilities.
WITHOUT_PRIVILEGES = """
import ctypes, os
if os.geteuid() == 0:
    header, no_capabilities = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(header, no_capabilities) == 0
"""


def write_tar(path, files):
    path.write_bytes(gzip.compress(make_tar(files)))
    return path


def read_tree(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


def get_problems(outcome):
    return [(problem["code"], problem["file"]) for problem in outcome.json["problems"]]


@pytest.fixture
def sides(tmp_path):
    """They pass, unless a fault keeps them from it."""
    return tuple(
        make_tree(tmp_path / side, {"a.fatbin": source, "lib/b.fatbin": source})
        for side, source in (("left", PACKED), ("right", RAW))
    )


class TestUnreadable:
    @pytest.mark.parametrize(
        ("name", "mode", "unread"),
        [("a.fatbin", 0, "a.fatbin"), ("lib", 0, "lib"), ("lib", 0o444, "lib/b.fatbin")],
    )
    def test_on_both_sides(self, sides, name, mode, unread):
        for side in sides:
            (side / name).chmod(mode)
        outcome = finish(start_equiv("compare", *sides, "--format=json", prelude=WITHOUT_PRIVILEGES))
        for side in sides:
            (side / name).chmod(0o755)
        assert (outcome.status, outcome.json["verdict"]) == (2, "inconclusive")
        assert get_problems(outcome) == [("unreadable", unread)] * 2
        assert "Permission denied" in outcome.out

    def test_a_link_that_cannot_be_followed(self, sides):
        (sides[0] / "link").symlink_to("n" * 300)
        assert get_problems(run_equiv("compare", *sides, "--format=json")) == [("unreadable", "link")]

    def test_a_path_longer_than_the_system_takes(self, sides, monkeypatch):
        monkeypatch.chdir(sides[0])
        for _ in range(20):
            os.mkdir("n" * 250)
            os.chdir("n" * 250)
        Path("hidden").write_bytes(RAW)
        outcome = run_equiv("compare", *sides, "--format=json")
        assert (outcome.status, [code for code, _ in get_problems(outcome)]) == (2, ["unreadable"])


class TestFifo:
    def test_in_a_tree_it_is_skipped_and_counted(self, sides, tmp_path):
        os.mkfifo(sides[0] / "pipe")
        (sides[0] / "link").symlink_to("pipe")
        result = equiv.compare(*sides)
        assert result.passed
        assert result.left.skipped == (("link", "special file"), ("pipe", "special file"))

    @pytest.mark.parametrize("command", ["compare", "list", "check", "size", "extract", "snapshot"])
    def test_as_an_argument_with_no_writer_it_is_refused(self, sides, tmp_path, command):
        os.mkfifo(pipe := tmp_path / "pipe")
        output = ["-o", tmp_path / "out"]
        rest = {"compare": sides[:1], "check": ["--compressed"], "extract": output, "snapshot": output}
        outcome = run_equiv(command, pipe, *rest.get(command, ()))
        assert (outcome.status, outcome.out) == (2, "")
        assert outcome.err.startswith(f"equiv: {pipe} is a pipe")


@pytest.mark.parametrize(
    "name", [os.fsdecode(b"caf\xe9\xff"), "n" * 255, "a\n\x1b[2J\x01<&"], ids=["latin-1", "long", "control"]
)
class TestOddNames:
    @pytest.fixture
    def odd(self, tmp_path, name):
        """The name is that of an argument, of a file, and many times over of a member."""
        sides = []
        for side, source in (("left", BEFORE), ("right", AFTER)):
            (tmp_path / side).mkdir()
            sides.append(make_tree(tmp_path / side / name, {name: source}))
            write_tar(sides[-1] / "package", {name * 50: source})
        return sides

    @staticmethod
    def check(outcome, status, form):
        assert (outcome.status, outcome.err) == (status, "")
        assert "\x1b" not in outcome.out
        assert "sm_" in outcome.out or "image" in outcome.out
        {"json": json.loads, "junit": ElementTree.fromstring}.get(form, str)(outcome.out)

    @pytest.mark.parametrize("form", FORMATS)
    def test_compare(self, odd, tmp_path, name, form):
        report = [] if form == "text" else [f"--{form}", tmp_path / name]
        outcome = run_equiv("compare", *odd, "-v", "--format", form, *report)
        self.check(outcome, 1, form)
        assert not report or (tmp_path / name).read_text() == outcome.out

    @pytest.mark.parametrize("form", ["text", "json"])
    def test_other_commands(self, odd, tmp_path, name, form):
        for status, *arguments in (
            (0, "list", odd[0]),
            (0, "size", *odd),
            (1, "check", odd[1], "--compressed"),
            (0, "extract", odd[0], "-o", tmp_path / "out" / name),
            (0, "snapshot", odd[0], "-o", tmp_path / name),
        ):
            self.check(run_equiv(*arguments, "-v", "--format", form), status, form)
        assert len(list((tmp_path / "out" / name).iterdir())) == len(equiv.scan(odd[0]).images)
        assert equiv.compare(tmp_path / name, odd[0]).verdict == "identical"

    def test_show(self, odd):
        outcome = run_equiv("show", *odd, "axpy")
        self.check(outcome, 1, "text")
        assert outcome.out.startswith("CHANGED  kernel axpy\n")


def test_a_terminal_that_takes_only_ascii(tmp_path):
    tree = make_tree(tmp_path / "tree", {"café": RAW})
    outcome = finish(start_equiv("list", tree, env={"PYTHONIOENCODING": "ascii"}))
    assert outcome.status == 0
    assert "caf\\xe9" in outcome.out


class TestFullDisk:
    """A limit on the size of files fails a write halfway, as a full disk does."""

    LIMITS = (("RLIMIT_FSIZE", 100),)

    def run(self, *arguments, **options):
        return finish(start_equiv(*arguments, limits=dict(self.LIMITS), **options))

    @pytest.mark.parametrize("command", ["compare", "snapshot", "extract"])
    def test_an_output_stays_as_it_was(self, sides, tmp_path, command):
        (folder := tmp_path / "out").mkdir()
        (earlier := folder / "earlier").write_text("earlier")
        rest = {
            "compare": [sides[1], "--json", earlier],
            "snapshot": ["-o", earlier],
            "extract": ["-o", folder],
        }
        outcome = self.run(command, sides[0], *rest[command])
        assert outcome.status == 2
        assert outcome.err.startswith(f"equiv: cannot write {folder}")
        assert {path.name: path.read_text() for path in folder.iterdir()} == {"earlier": "earlier"}

    @pytest.mark.parametrize("unbuffered", ["", "1"], ids=["buffered", "unbuffered"])
    def test_standard_output(self, sides, tmp_path, unbuffered):
        with open(tmp_path / "report", "w") as report:
            outcome = self.run("compare", *sides, stdout=report, env={"PYTHONUNBUFFERED": unbuffered})
        assert (outcome.status, outcome.err) == (2, "equiv: cannot write the report: File too large\n")

    def test_help(self, tmp_path):
        with open(tmp_path / "help", "w") as file:
            assert self.run("--help", stdout=file) == (2, None, "")

    def test_the_temporary_folder(self, packages, spool):
        outcome = self.run("compare", *packages, env={"TMPDIR": str(spool)})
        assert (outcome.status, outcome.out) == (2, "")
        assert outcome.err.startswith("equiv: cannot write a temporary file")


def test_a_closed_pipe(sides):
    reading, writing = os.pipe()
    os.close(reading)
    process = start_equiv("compare", *sides, stdout=writing)
    os.close(writing)
    assert finish(process) == (2, None, "")


class TestInputsStay:
    def test_after_every_command(self, sides, tmp_path):
        before = [read_tree(side) for side in sides]
        for arguments in (
            ("compare", *sides),
            ("list", sides[0]),
            ("size", *sides),
            ("check", sides[0], "--compressed"),
            ("extract", sides[0], "-o", tmp_path / "out"),
            ("snapshot", sides[0], "-o", tmp_path / "snapshot"),
        ):
            assert run_equiv(*arguments).err == ""
        assert [read_tree(side) for side in sides] == before

    @pytest.mark.parametrize("through_a_link", [False, True])
    @pytest.mark.parametrize("command", ["compare", "snapshot", "extract"])
    def test_when_an_output_names_one(self, sides, tmp_path, command, through_a_link):
        before = read_tree(sides[0])
        output = sides[0] / ("lib" if command == "extract" else "a.fatbin")
        if through_a_link:
            (tmp_path / "link").symlink_to(output)
            output = tmp_path / "link"
        outcome = run_equiv(
            command, sides[0], *([sides[1], "--json"] if command == "compare" else ["-o"]), output
        )
        assert read_tree(sides[0]) == before
        assert (outcome.status, "an input" in outcome.err) == (2, True)


class TestExtractStaysInItsFolder:
    def test_hostile_member_names(self, tmp_path):
        names = ["../../up", str(tmp_path / "absolute"), "..\\..\\up", "C:/up", "..", "CON", "a/" * 999 + "b"]
        package = write_tar(tmp_path / "package", dict.fromkeys(names, RAW))
        folder = tmp_path / "one/two/out"
        assert run_equiv("extract", package, "-o", folder).status == 0
        written = set(read_tree(tmp_path)) - {package}
        assert {path.parent for path in written} == {folder}
        assert len(written) == len(names) * len(equiv.scan(RAW_FILE).images)

    def test_links_in_the_destination_are_replaced_and_not_followed(self, tmp_path):
        folder, outside = tmp_path / "out", make_tree(tmp_path / "outside", {"file": BEFORE})
        run_equiv("extract", RAW_FILE, "-o", folder)
        expected = {path: path.read_bytes() for path in folder.iterdir()}
        before = read_tree(outside)
        for path, target in zip(expected, (outside / "file", outside / "absent"), strict=False):
            path.unlink()
            path.symlink_to(target)
        assert run_equiv("extract", RAW_FILE, "-o", folder).status == 0
        assert read_tree(outside) == before
        assert {path: path.read_bytes() for path in folder.iterdir()} == expected
