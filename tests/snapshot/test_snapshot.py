import json

import pytest

import equiv
from equiv import api
from equiv.images import KIND_NAMES, get_kind
from equiv.model import MODULE, Category
from tests.support import CASES, GOLDEN, get_sides, make_tree, read_golden, run_equiv
from tests.support.code import NEW, OLD, RAW

RELEASED = sorted((GOLDEN / "snapshots").glob("v*/*.json"))


def get_findings(result):
    details = result.details
    return (
        *(result.verdict, result.rules, result.changed_targets, details.clues),
        *(details.changes, details.module_changes, details.target_changes),
    )


@pytest.fixture
def take(tmp_path):
    def take_snapshot(path, name="baseline.json", **options):
        api.take_snapshot(path, tmp_path / name, **options)
        return tmp_path / name

    return take_snapshot


@pytest.mark.parametrize("case", CASES)
def test_a_snapshot_gives_what_its_build_gives(case, take):
    left, right = get_sides(case)
    path_map = CASES[case].get("path_map")
    stored_left = take(left, "left.json", path_map=path_map)
    stored_right = take(right, "right.json", path_map=path_map)
    expected = get_findings(equiv.compare(left, right, path_map=path_map))
    for sides in ((stored_left, right), (left, stored_right), (stored_left, stored_right)):
        assert get_findings(equiv.compare(*sides)) == expected
    assert equiv.compare(stored_left, left).verdict == "identical"
    assert take(stored_left, "again.json").read_bytes() == stored_left.read_bytes()


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_snapshot_opens_whole(path, tmp_path):
    """These files are never regenerated. If this fails, the change needs a new version of a form."""
    left = path.with_suffix("")
    if path.stem in CASES:
        left, right = get_sides(path.stem)
        # With a path map, `verdict` is the one without it.
        expected = (
            "normalised-identical"
            if "path_map" in json.loads(path.read_text())
            else CASES[path.stem]["verdict"]
        )
        assert equiv.compare(path, right).verdict == expected
    assert equiv.compare(path, left).verdict == "identical"
    # With other hashes, only the stored forms can prove the images equal.
    document = json.loads(path.read_text())
    for image in document["images"].values():
        if "form" in image:
            image["sha256"] = image["sha256"][::-1]
    (disguised := tmp_path / "disguised.json").write_text(json.dumps(document))
    assert equiv.compare(disguised, left).passed


def test_every_kind_has_a_released_snapshot():
    images = [image for path in RELEASED for image in json.loads(path.read_text())["images"].values()]
    stored = {(image["kind"], image["form"]["version"] if "form" in image else None) for image in images}
    assert {
        (name, version) for name in KIND_NAMES for version in get_kind(name).forms or [None]
    } - stored == set()


def test_it_does_not_depend_on_where_or_how_it_was_taken(tmp_path, take):
    one, other = (make_tree(tmp_path / name, {"b": OLD, "a": RAW}) for name in ("one", "other"))
    text = take(one, "one.json", jobs=1).read_text()
    assert take(other, "other.json", jobs=3).read_text() == text
    assert str(tmp_path) not in text


def test_a_repeated_image_is_stored_once(tmp_path, take):
    document = json.loads(take(make_tree(tmp_path / "tree", dict.fromkeys("abc", OLD))).read_text())
    assert (len(document["files"]), len(document["images"])) == (3, 1)


def test_a_changed_kernel_leaves_the_lines_of_the_others_alone(take):
    old, new = (set(take(side).read_text().splitlines()) for side in get_sides("cuda-stack-frame"))
    changed = "".join(old ^ new)
    assert ('"pick"' in changed, '"other"' in changed) == (True, False)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: b"\n  " + json.dumps(json.loads(text), indent="\t").encode(),
        lambda text: json.dumps(dict(reversed(json.loads(text).items())), separators=",:").encode(),
    ],
    ids=["CRLF", "BOM", "UTF-16", "tabs", "reordered"],
)
def test_it_survives_editors(take, resave):
    left, right = get_sides("tree-meson-stale-so")
    baseline = take(left)
    baseline.write_bytes(resave(baseline.read_text()))
    assert get_findings(equiv.compare(baseline, right)) == get_findings(equiv.compare(left, right))


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def get_first_image(document):
    return next(iter(document["images"].values()))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda document: document.update(equiv_snapshot=2), "upgrade equiv"),
        (lambda document: document.update(search_version=99), "upgrade equiv"),
        (lambda document: document.update(path_map=[{"old": "", "new": "/a"}]), "expected two folders"),
        (lambda document: document.pop("problems"), "missing required field `problems`"),
        (lambda document: document["images"].clear(), "the name of an image"),
        (lambda document: get_first_image(document).update(sha256="abc"), "].sha256"),
        (lambda document: get_first_image(document).pop("form"), "expected a form"),
        (lambda document: get_first_image(document).update(size="9"), "got `str` at $.images["),
    ],
)
def test_an_unsound_snapshot_is_inconclusive(take, change, complaint):
    left, _ = get_sides("cuda-stack-frame")
    edit(baseline := take(left), change)
    result = equiv.compare(baseline, left, include="*.fatbin")
    assert (result.verdict, result.problems[0].file) == ("inconclusive", "baseline.json")
    assert complaint in result.problems[0].message


def test_a_cut_or_badly_merged_snapshot_is_inconclusive(take):
    left, _ = get_sides("cuda-stack-frame")
    text = (baseline := take(left)).read_text()
    for broken in (
        text[:-50],
        f"<<<<<<< HEAD\n{text}",
        text.replace(' "images"', '<<<<<<< HEAD\n "images"'),
        text[:-2] + ',"files":{}}',
    ):
        baseline.write_text(broken)
        assert equiv.compare(baseline, left).verdict == "inconclusive"


def test_a_retired_form_asks_for_a_new_snapshot_unless_the_bytes_are_equal(take):
    left, right = get_sides("cuda-stack-frame")
    edit(baseline := take(left), lambda document: get_first_image(document)["form"].update(version=0))
    assert equiv.compare(baseline, left).verdict == "identical"
    result = equiv.compare(baseline, right)
    assert (result.verdict, result.problems[0].code) == ("inconclusive", "outdated-snapshot")
    assert "take the snapshot again" in result.problems[0].message


def test_a_newer_form_does_not_turn_a_baseline_red(take, monkeypatch):
    left, right = get_sides("cuda-reserved-shared")
    baseline = take(left)

    def read_anew(data, writer):
        get_kind("cubin").forms[1](data, writer)
        writer.add(MODULE, Category.METADATA, "new", b"")

    monkeypatch.setitem(get_kind("cubin").forms, 99, read_anew)
    assert equiv.compare(baseline, right).verdict == "normalised-identical"
    assert get_first_image(json.loads(take(right, "new.json").read_text()))["form"]["version"] == 99


def test_an_unreadable_build_cannot_become_a_clean_baseline(tmp_path):
    broken, baseline = make_tree(tmp_path / "broken", {"a": RAW, "b": OLD[:-9]}), tmp_path / "baseline.json"
    assert run_equiv("snapshot", broken, "-o", baseline).status == 2
    result = equiv.compare(baseline, make_tree(tmp_path / "sound", {"a": RAW}))
    assert (result.verdict, [problem.file for problem in result.problems]) == ("inconclusive", ["b"])


def test_an_empty_build_leaves_the_baseline_alone(tmp_path):
    (baseline := tmp_path / "baseline.json").write_text("kept")
    assert run_equiv("snapshot", make_tree(tmp_path / "empty", {}), "-o", baseline).status == 2
    assert baseline.read_text() == "kept"


def test_its_narrowing_is_printed_and_applied_again(tmp_path, take):
    baseline = take(make_tree(tmp_path / "l", {"a": RAW, "t/b": OLD}), exclude="t", skip_kinds="ptx")
    outcome = run_equiv("compare", baseline, make_tree(tmp_path / "r", {"a": RAW, "t/b": NEW}))
    assert (outcome.status, "--exclude t --skip-kind ptx" in outcome.out) == (0, True)


def test_a_comparison_narrows_a_snapshot_too(tmp_path, take):
    baseline = take(make_tree(tmp_path / "l", {"a": RAW, "t/b": OLD}))
    right = make_tree(tmp_path / "r", {"a": RAW, "t/b": NEW})
    assert not equiv.compare(baseline, right)
    assert equiv.compare(baseline, right, exclude="t/*")


def test_it_counts_only_as_an_argument(tmp_path):
    tree = make_tree(tmp_path / "tree", {"a": RAW})
    api.take_snapshot(tree, tree / "baseline.json")
    assert {image.file for image in equiv.scan(tree).images} == {"a"}
    assert equiv.compare(tree / "baseline.json", tree).verdict == "identical"


def test_it_never_overwrites_device_code(tmp_path):
    tree = make_tree(tmp_path / "tree", {"a": RAW})
    for source in (tree, tree / "a"):
        assert run_equiv("snapshot", source, "-o", tree / "a").status == 2
    assert (tree / "a").read_bytes() == RAW


def test_a_released_snapshot_keeps_its_versions_when_it_is_taken_again(take):
    old = GOLDEN / "snapshots/v1/asm-target.json"
    assert take(old).read_bytes() == old.read_bytes()
    assert equiv.scan(old.with_suffix("")).targets == {"gfx942"}
    assert equiv.compare(old, old.with_suffix("")).right.targets == {"amdgcn-0x4c"}


def test_a_kind_that_it_holds_sealed_or_not_at_all(tmp_path):
    (baseline := tmp_path / "old.json").write_bytes(read_golden("snapshots/v1/cuda-stack-frame.json"))
    ptx = make_tree(tmp_path / "ptx", {"frame.fatbin": OLD, "axpy.fatbin": RAW})
    assert equiv.compare(baseline, ptx).verdict == "differing"
    assert equiv.compare(baseline, ptx, subset=True).verdict == "identical"
    sealed = {"form": None, "sealed": {"code": "sealed", "reason": "it had no reader"}}
    edit(baseline, lambda document: get_first_image(document).update(sealed))
    verdicts = [equiv.compare(baseline, side).verdict for side in get_sides("cuda-stack-frame")]
    assert verdicts == ["identical", "inconclusive"]


def test_it_keeps_links_suspects_and_host_libraries(tmp_path, take):
    files = {"libk.so.1": OLD, "t/odd.cubin": b"odd", "t/libcpu.so": b"host", "notes.txt": b"host"}
    tree = make_tree(tmp_path / "tree", files)
    (tree / "t/libk.so").symlink_to("../libk.so.1")
    live, stored = equiv.scan(tree), equiv.scan(baseline := take(tree))
    assert (stored.links, stored.suspects) == (live.links, live.suspects)
    assert (len(stored.links), len(stored.suspects), stored.host_files) == (1, 1, {"t/libcpu.so"})
    narrowed = equiv.scan(baseline, exclude="t")
    assert (narrowed.links, narrowed.suspects, narrowed.host_files) == ((), (), set())


@pytest.mark.parametrize("narrowing", [{"include": "libk.so"}, {"exclude": "*.so.1"}])
def test_a_link_whose_target_is_left_out_stands_for_it_as_in_a_folder(tmp_path, take, narrowing):
    old, new = (
        make_tree(tmp_path / name, {"libk.so.1": code}) for name, code in (("old", OLD), ("new", NEW))
    )
    for tree in (old, new):
        (tree / "libk.so").symlink_to("libk.so.1")
    for left in (old, take(old)):
        assert equiv.compare(left, new, **narrowing).changed_kernels == {"pick"}
    assert equiv.compare(take(old), old, **narrowing).verdict == "identical"
