"""A baseline is never silently wrong: not when it is taken, stored, fetched or replaced."""

import gzip
import json
import os
import subprocess
import sys
import threading

import pytest
import zstandard

import equiv
from equiv import api
from scripts.samples.packages import make_lfs_pointer
from tests.support import get_sides, make_tree, read_golden, run_equiv
from tests.support.code import NEW, OLD

LEFT, RIGHT = get_sides("cuda-stack-frame")
PACKERS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "zstd": zstandard.compress,
    "pzstd": lambda text: b"\x50\x2a\x4d\x18\x04\0\0\0size" + zstandard.compress(text),
}


@pytest.fixture(scope="module")
def text():
    return api.take_snapshot(LEFT, None).content


@pytest.fixture
def piped():
    ends, writers = [], []

    def write(descriptor, content):
        with open(descriptor, "wb", buffering=0) as stream:
            # A pipe hands over what it has, so a reader must not count on a whole magic.
            stream.write(content[:1])
            stream.write(content[1:])

    def make_pipe(content):
        reading, writing = os.pipe()
        ends.append(reading)
        writers.append(threading.Thread(target=write, args=(writing, content)))
        writers[-1].start()
        return f"/dev/fd/{reading}"

    yield make_pipe
    for writer, end in zip(writers, ends, strict=True):
        writer.join()
        os.close(end)


def run_in_shell(script, *arguments):
    command = ["bash", "-c", f'equiv() {{ "$0" -m equiv "$@"; }}; {script}', sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


class TestOneFileWithoutDeviceCode:
    @pytest.mark.parametrize(
        "content", [b"", b'{\n "equiv_sn', make_lfs_pointer(1), b"404: Not Found", gzip.compress(b"")]
    )
    @pytest.mark.parametrize("other", [LEFT, LEFT / "frame.fatbin"], ids=["folder", "file"])
    def test_it_is_inconclusive_and_named(self, tmp_path, content, other):
        (baseline := tmp_path / "gpu.json").write_bytes(content)
        for side, sides in (("left", (baseline, other)), ("right", (other, baseline))):
            for subset in (False, True):
                result = equiv.compare(*sides, subset=subset)
                assert result.verdict == "inconclusive"
                assert {(problem.side, problem.file) for problem in result.problems} == {(side, "gpu.json")}

    def test_a_folder_without_any_still_differs(self, tmp_path):
        assert equiv.compare(LEFT, make_tree(tmp_path, {"frame.fatbin.txt": b"x"})).verdict == "differing"


@pytest.mark.parametrize("packer", PACKERS)
class TestPacking:
    def test_in_a_file(self, tmp_path, text, packer):
        tree = make_tree(tmp_path, {"frame.fatbin": OLD, "baseline": PACKERS[packer](text)})
        assert equiv.compare(tree / "baseline", tree).verdict == "identical"
        assert equiv.compare(tree / "baseline", RIGHT).changed_kernels == {"pick"}

    def test_in_a_pipe(self, piped, text, packer):
        content = PACKERS[packer](text)
        assert equiv.compare(piped(content), RIGHT).changed_kernels == {"pick"}
        assert equiv.compare(piped(content), piped(content)).verdict == "identical"
        for command in ("list", "check", "size"):
            assert run_equiv(command, piped(content)).status == 0

    @pytest.mark.parametrize("kept", [3, 40, -3])
    def test_cut_short(self, tmp_path, piped, text, packer, kept):
        (baseline := tmp_path / "baseline").write_bytes(content := PACKERS[packer](text)[:kept])
        for side in (baseline, piped(content)):
            result = equiv.compare(side, LEFT)
            assert (result.verdict, result.problems[0].side) == ("inconclusive", "left")


@pytest.mark.parametrize("packer", ["gzip", "zstd"])
def test_a_bomb_is_refused_until_the_limit_is_raised(tmp_path, text, packer):
    (baseline := tmp_path / "baseline").write_bytes(PACKERS[packer](text + b" " * (40 << 20)))
    (problem,) = equiv.compare(baseline, LEFT).problems
    assert (problem.code, "--max-size" in problem.message) == ("limit", True)
    assert equiv.compare(baseline, LEFT, max_size=8 << 30)


@pytest.mark.parametrize(("content", "complaint"), [(b"", "is empty"), (OLD, "save it to a file")])
def test_a_pipe_without_a_snapshot(piped, content, complaint):
    result = equiv.compare(pipe := piped(content), LEFT)
    assert (result.verdict, result.problems[0].file) == ("inconclusive", pipe)
    assert complaint in result.problems[0].message


@pytest.mark.parametrize("command", ["compare", "review"])
def test_an_empty_pipe_is_not_called_damaged(tmp_path, command):
    script = f'equiv {command} <(equiv snapshot "$1" -o -) "$2"'
    ran = run_in_shell(script, tmp_path / "absent", LEFT)
    assert (ran.returncode, "it is empty" in ran.stdout, "damaged" in ran.stdout) == (2, True, False)
    assert "Run the command that writes it alone" in ran.stdout
    assert "No such file" in run_in_shell('equiv snapshot "$1" -o -', tmp_path / "absent").stderr


@pytest.mark.parametrize(
    "script",
    [
        'equiv compare <(equiv snapshot "$1" -o -) "$2"',
        'equiv snapshot "$1" -o /dev/stdout | gzip | equiv compare /dev/stdin "$2"',
        'equiv snapshot "$1" -o - --format json >"$3"; equiv compare /dev/stdin "$2" <"$3"',
        'mkfifo "$3"; equiv snapshot "$1" -o - >"$3" & equiv compare "$3" "$2"',
    ],
)
def test_in_a_shell(tmp_path, script):
    ran = run_in_shell(script, LEFT, RIGHT, tmp_path / "file")
    assert (ran.returncode, "1 of 2 kernels changed" in ran.stdout) == (1, True)


@pytest.mark.parametrize("form", ["text", "json"])
def test_standard_output_gets_only_the_snapshot(tmp_path, monkeypatch, text, form):
    monkeypatch.chdir(tmp_path)
    outcome = run_equiv("snapshot", LEFT, "-o", "-", "--format", form)
    assert (outcome.status, outcome.out, "cubin" in outcome.err) == (0, text.decode(), True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("suffix", "inflate"), [(".gz", gzip.decompress), (".zst", zstandard.decompress)])
def test_it_is_compressed_as_its_name_says(tmp_path, text, suffix, inflate):
    api.take_snapshot(LEFT, baseline := tmp_path / f"gpu.json{suffix}")
    assert inflate(baseline.read_bytes()) == text


@pytest.mark.parametrize("name", ["gpu.json", "gpu.json.gz"])
def test_one_with_problems_never_replaces_one_without(tmp_path, name):
    broken, baseline = make_tree(tmp_path / "broken", {"a": NEW, "b": OLD[:-9]}), tmp_path / name
    api.take_snapshot(LEFT, baseline)
    sound = baseline.read_bytes()
    outcome = run_equiv("snapshot", broken, "-o", baseline)
    assert (outcome.status, "was left as it was" in outcome.err, "written" in outcome.out) == (2, True, False)
    assert baseline.read_bytes() == sound
    assert run_equiv("snapshot", broken, "-o", baseline, "--exclude", "b").status == 0
    assert equiv.compare(baseline, broken)


def test_one_with_problems_is_replaced(tmp_path):
    for name in "ab":
        taken = api.take_snapshot(make_tree(tmp_path / name, {name: OLD[:-9]}), tmp_path / "gpu.json")
        assert taken.is_written
        assert [problem.file for problem in equiv.scan(tmp_path / "gpu.json").problems] == [name]


class TestNamesThatAreNotUtf8:
    NAMES = (
        os.fsdecode(b"caf\xe9"),
        os.fsdecode(b"caf\xe8"),
        r"caf\xe9",
        r"caf\udce9",
        "café",
        "\U0001f600\\",
    )

    @pytest.fixture
    def tree(self, tmp_path):
        return make_tree(tmp_path / self.NAMES[0], dict.fromkeys(self.NAMES, OLD))

    @staticmethod
    def require_unicode(text):
        assert json.dumps(json.loads(text), ensure_ascii=False).encode()

    def test_in_reports(self, tree):
        for arguments in (("list", tree), ("check", tree), ("size", tree), ("compare", tree, RIGHT)):
            self.require_unicode(run_equiv(*arguments, "--format=json").out)
        files = {image["file"] for image in run_equiv("list", tree, "--format=json").json["images"]}
        assert files == {r"caf\xe8", *self.NAMES[2:]}

    def test_a_snapshot_keeps_them_apart(self, tree, tmp_path):
        api.take_snapshot(tree, baseline := tmp_path / "gpu.json")
        self.require_unicode(baseline.read_text())
        assert {image.file for image in equiv.scan(baseline).images} == set(self.NAMES)

    def test_as_the_first_release_wrote_them(self, tmp_path):
        text = read_golden("snapshots/v1/cuda-stack-frame.json")
        for name in self.NAMES:
            spelt = json.dumps(name)[1:-1].encode()
            (baseline := tmp_path / "gpu.json").write_bytes(text.replace(b"frame.fatbin", spelt))
            assert equiv.scan(baseline).images[0].file == name
