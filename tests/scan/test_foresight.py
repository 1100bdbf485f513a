"""Images are taken apart while they are first inflated, which must save work and change no result."""

import pickle
from collections import Counter

import pytest

from equiv import api
from equiv.api.options import start_run
from equiv.api.sides import load
from equiv.images.forms import get_form
from equiv.model import Codec
from equiv.scan import equal_images, form_cache, image_bytes, replies
from equiv.scan.builds import Needs
from equiv.scan.foresight import foresee_changes
from equiv.scan.image_bytes import Loader
from scripts.samples.containers import iter_entries, pack_fatbin
from tests.support import get_sides, make_tree, read_golden, run_equiv

CASES = ("cuda-stack-frame", "cuda-one-constant-one-arch", "tree-meson-stale-so", "hip-cuid-moves-text")
OLD, NEW = (
    pack_fatbin(iter_entries(read_golden(f"cuda-stack-frame/{side}/frame.fatbin")), Codec.ZSTD)
    for side in ("left", "right")
)


def foresee_always(monkeypatch):
    monkeypatch.setattr(form_cache, "_COST_WORTH_WORKERS", -1)
    monkeypatch.setattr(equal_images, "_BATCH_SIZE", 1)


@pytest.mark.parametrize("command", ["compare", "review"])
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("is_snapshot", [False, True], ids=["build", "snapshot"])
def test_it_changes_no_report(command, case, is_snapshot, tmp_path, monkeypatch):
    left, right = get_sides(case)
    if is_snapshot:
        api.take_snapshot(left, left := tmp_path / "gpu.json")
    arguments = (command, left, right, "--format", "json", "--jobs")
    expected = run_equiv(*arguments, 1)
    foresee_always(monkeypatch)
    assert [run_equiv(*arguments, jobs) for jobs in (1, 2)] == [expected] * 2


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    "line", ["snapshot NEW -o -", "size OLD NEW", "kernels NEW", "check NEW --at-most stack=0"]
)
def test_it_changes_no_listing(line, case, monkeypatch):
    sides = dict(zip(("OLD", "NEW"), get_sides(case), strict=True))
    arguments = (*(sides.get(word, word) for word in line.split()), "--format", "json", "--jobs")
    expected = run_equiv(*arguments, 1)
    assert expected.out
    foresee_always(monkeypatch)
    assert [run_equiv(*arguments, jobs) for jobs in (1, 2)] == [expected] * 2


@pytest.mark.parametrize(
    "line",
    [
        *("compare old new", "review old new", "size old new", "size old raw", "kernels new"),
        *("check new --at-most stack=0", "snapshot new -o gpu.json"),
    ],
)
def test_an_image_is_inflated_once(line, tmp_path, monkeypatch):
    foresee_always(monkeypatch)
    inflated, inflate = Counter(), image_bytes.inflate

    def count(codec, stored, *rest):
        inflated[stored] += 1
        return inflate(codec, stored, *rest)

    monkeypatch.setattr(image_bytes, "inflate", count)
    monkeypatch.chdir(
        make_tree(tmp_path, {"old/k": OLD, "new/k": NEW, "raw/k": pack_fatbin(iter_entries(OLD))})
    )
    assert run_equiv(*line.split(), "--jobs", 1).status < 2
    assert set(inflated.values()) == {1}


@pytest.mark.parametrize("line", ["check NEW --compressed", "kernels NEW", "size NEW", "review OLD NEW"])
def test_no_image_is_hashed_with_sha256_unless_that_is_written(line, monkeypatch):
    monkeypatch.delattr(equal_images, "get_sha256")
    monkeypatch.delattr(image_bytes, "get_sha256")
    sides = dict(zip(("OLD", "NEW"), get_sides("cuda-stack-frame"), strict=True))
    assert run_equiv(*(sides.get(word, word) for word in line.split())).status < 2


@pytest.mark.parametrize(
    "files",
    [{"k": OLD}, {"k": pack_fatbin(iter_entries(OLD))}, {"k": OLD, "added": NEW}],
    ids=["same", "raw", "one more file"],
)
def test_equal_and_surplus_images_are_left_whole(files, tmp_path, monkeypatch):
    foresee_always(monkeypatch)
    sides = make_tree(tmp_path / "old", {"k": OLD}), make_tree(tmp_path / "new", files)
    with start_run(jobs=1) as run:
        assert not load(run, sides, is_comparison=True, needs=Needs(foresee_changes))[1].foreseen


@pytest.mark.parametrize("case", CASES)
def test_a_reply_arrives_as_it_was_sent(case):
    with start_run() as run, Loader(run.size_limit) as loader:
        images = load(run, get_sides(case)[:1])[0][0].images
        sent = [(get_form(image.kind, loader.load_image(image)), image.outline) for image in images]
    assert any(form.members for form, _ in sent)
    assert repr(pickle.loads(replies.dump(sent))) == repr(sent)


def test_a_bundle_whose_images_keep_their_size_is_taken_apart_as_it_is_read(monkeypatch):
    monkeypatch.setattr(form_cache, "_COST_WORTH_WORKERS", 0)
    with start_run(jobs=1) as run:
        builds, forms = load(run, get_sides("hip-diff-constant"), True, Needs(foresee_changes))
    assert not foresee_changes(builds).sure
    assert forms.foreseen.keys() == {image.identity for build in builds for image in build.images}
