"""Where the policy file is found, what it sets, and what it refuses."""

import re
import subprocess
import sys

import pytest

import equiv
from equiv.policy.reading import read
from tests.support import ROOT, get_sides, make_tree, run_equiv
from tests.support.code import CHANGED, NEW, OLD

EXAMPLE = re.search(r"(?s)```toml\n(.*?)```", (ROOT / "docs/configuration.md").read_text("utf-8"))[1]
STRICT = '[review]\nfail-on = ["code"]\n'


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace(" = ", "\t=\t").rstrip().encode(),
    ],
    ids=["byte order mark", "UTF-16", "CRLF", "tabs"],
)
def test_it_reads_alike_however_it_is_saved(project, save):
    (project / "equiv.toml").write_text(EXAMPLE)
    expected = read("equiv.toml")
    assert expected.settings["check"] == {
        "exclude": ["tests/*"],
        "gpus": ["A100", "H100"],
        "at_most": ["size=40MB"],
    }
    assert list(map(str, expected.entries[0].ceilings)) == ["stack=96", "occupancy=25%"]
    (project / "equiv.toml").write_bytes(save(EXAMPLE))
    assert read("equiv.toml") == expected


def test_the_nearest_is_used_and_named(project, monkeypatch):
    files = {
        "pyproject.toml": b'[tool.equiv.review]\nfail-on = ["code"]\n',
        "inner/pyproject.toml": b'[project]\ndependencies = ["equiv"]\n',
        "inner/deep/pyproject.toml": b"not TOML",
    }
    monkeypatch.chdir(make_tree(project, files) / "inner/deep")
    outcome = run_equiv("review", *CHANGED)
    assert outcome.status == 1
    assert "  policy       ../../pyproject.toml\n" in outcome.out
    assert "[[tool.equiv.kernel]]" in outcome.out
    (project / "equiv.toml").write_text("")
    outcome = run_equiv("review", *CHANGED, "--format", "json")
    assert (outcome.status, outcome.json["new"]["config"]) == (0, "../../equiv.toml")


def test_a_flag_wins_and_python_reads_only_what_it_is_given(project):
    (project / "equiv.toml").write_text(STRICT)
    (project / "other.toml").write_text("")
    flags = [], ["--fail-on", "target"], ["--no-config"], ["--config", "other.toml"]
    assert [run_equiv("review", *CHANGED, *each).status for each in flags] == [1, 0, 0, 0]
    assert equiv.review(*CHANGED)
    assert not equiv.review(*CHANGED, config=project / "equiv.toml")
    assert equiv.review(*CHANGED, config="equiv.toml", fail_on="target")


def test_a_flag_at_its_default_wins_too(project):
    (project / "equiv.toml").write_text("block-size = 64")
    found = [run_equiv("kernels", CHANGED[0], "--format=json", *it).json for it in ([], ["--block-size=256"])]
    assert [each["block_size"] for each in found] == [64, 256]


@pytest.mark.parametrize("command", ["compare", "review", "check", "kernels", "size", "list", "snapshot"])
def test_every_command_takes_the_keys_at_the_top(project, command):
    make_tree(project, {"a/k": OLD, "b/k": OLD, "b/tests/cut": NEW[:-9]})
    (project / "equiv.toml").write_text(
        'exclude = "tests/*"\nskip-kind = ["ltoir"]\nmax-size = "1G"\njobs = 1'
    )
    arguments = {"compare": ["a", "b"], "review": ["a", "b"], "snapshot": ["b", "-o", "s"]}.get(
        command, ["b"]
    )
    outcome = run_equiv(command, *arguments)
    assert (outcome.status, "policy       equiv.toml" in outcome.out) == (0, True)
    assert run_equiv(command, *arguments, "--no-config").status == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("exlude = []", "exlude is not known. The nearest key here is exclude"),
        ('[review]\nfail_on = ["code"]', "review.fail_on is not known. The nearest key here is fail-on"),
        ('gpus = ["A100"]', "gpus is not known. It is a key of [check]."),
        ("[check]\nfail_on = []", "It is a key of [review]."),
        ("[review]\ncolour = true", "review.colour is not known. The keys here are include, exclude,"),
        ("[reveiw]", "The nearest key here is review"),
        ("exclude = 3", "exclude takes a list of strings, not 3"),
        ("jobs = true", "jobs takes a whole number, not true"),
        ('[review]\nsubset = "false"', 'review.subset takes true or false, not "false"'),
        ('[review]\nfail-on = ["slow"]', "review.fail-on takes any of slower,"),
        ("[review]\nfail-on = []", "review.fail-on takes any of slower,"),
        ("[check]\nrocm = 7.10", "check.rocm takes a version in quotes"),
        ('[check]\nat-most = { size = "lots" }', "check.at-most.size takes a number of bytes"),
        ('[kernel]\nname = "k"', "kernel takes tables that start with [[kernel]]"),
        ('[[kernel]]\nname = "k"', "kernel[1] needs a name, and accept or block-size"),
        ("[[kernel]]\naccept = true", "kernel[1] needs a name"),
        ('[[kernel]]\nname = "k"\naccept = "no"', "kernel[1].accept takes true, or ceilings"),
        (
            '[[kernel]]\nname = "k"\naccept = { stak = 1 }',
            "accept.stak is not known. The nearest key here is stack",
        ),
        ('[[kernel]]\nname = "k"\naccept = { stack = true }', "accept.stack takes a number of bytes"),
        ('[[kernel]]\nname = "k"\naccept = true\ntarget = ""', "kernel[1].target takes one target"),
        ('[[kernel]]\nname = "k"\nblock-size = 0', "kernel[1].block-size takes a number of threads"),
        ("[review", "is not valid TOML"),
        ("# caf\xe9", "is not UTF-8"),
    ],
)
def test_what_it_does_not_know_is_an_error(project, text, message):
    (project / "equiv.toml").write_bytes(text.encode("latin-1"))
    outcome = run_equiv("list", CHANGED[0])
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.err.startswith("equiv: equiv.toml")
    assert message in outcome.err


@pytest.mark.parametrize(("name", "message"), [("gone.toml", "No such file"), ("pyproject.toml", "has no")])
def test_a_file_that_is_asked_for_must_hold_a_policy(project, name, message):
    (project / "pyproject.toml").write_text("[project]")
    with pytest.raises(equiv.EquivError, match=f"{name}.* {message}"):
        equiv.scan(CHANGED[0], config=name)


def test_without_a_file_no_toml_is_imported():
    script = "import sys, equiv.cli; equiv.cli.main(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, "compare", *CHANGED], capture_output=True, text=True)
    loaded = set(done.stdout.split())
    assert ("equiv.policy" in loaded, loaded & {"tomllib", "fractions", "equiv.policy.reading"}) == (
        True,
        set(),
    )


def test_a_dot_maps_the_folder_of_the_file(project):
    (project / "equiv.toml").write_text('path-map = ".=/src"')
    assert read("equiv.toml").settings["snapshot"] == {"path_map": [f"{project}=/src"]}
    for name, side in zip("ab", get_sides("cuda-size-vs-none"), strict=True):
        assert run_equiv("snapshot", side, "-o", name, "--path-map", f"/{name}=/src").status == 0
    assert run_equiv("compare", "a", "b").status == 0


@pytest.mark.parametrize("table", ["", "[review]\n"])
def test_a_flag_that_has_no_key_is_given_on_the_command_line(project, table):
    (project / "equiv.toml").write_text(f'{table}format = "json"')
    assert "remove it here, and give --format on the command line" in run_equiv("list", CHANGED[0]).err
    (project / "equiv.toml").write_text(table)
    assert run_equiv("list", CHANGED[0], "--format", "json").status == 0


@pytest.mark.parametrize(
    "command", ["compare", "review", "check", "show", "kernels", "size", "list", "extract", "snapshot"]
)
def test_every_flag_is_a_key_or_is_said_to_be_none(project, command):
    for flag in re.findall(r"(?m)^  (?:-.[ A-Z]*, )?--([a-z-]+)", run_equiv(command, "--help").out):
        (project / "equiv.toml").write_text(f"[{command}]\n{flag} = 1.5")
        assert re.search(f"{flag} takes|give --{flag} on", run_equiv("list", CHANGED[0]).err), flag
