"""PTX beside machine code is read in full only where it may be the only sign of a change."""

import pytest

import equiv
from equiv.api.options import start_run
from equiv.api.review import make_question, review_in
from equiv.images.ptx import kernel_parts
from scripts.samples.containers import iter_entries, pack_fatbin
from tests.support import CASES, GOLDEN, get_sides, make_tree, read_golden

LISTS = ("answer", "worse", "slower", "better", "code_changed", "moved", "added", "removed", "renamed")
ENTRIES = list(iter_entries(read_golden("cuda-kernel-added/left/k.fatbin")))


def review_edited(folder, edit_ptx, edit_cubin=bytes):
    edited = [(head, edit_ptx(data) if b".entry" in data else edit_cubin(data)) for head, data in ENTRIES]
    make_tree(folder, {"old/k.fatbin": pack_fatbin(ENTRIES), "new/k.fatbin": pack_fatbin(edited)})
    return equiv.review(folder / "old", folder / "new", jobs=1)


def add_instruction(ptx):
    return ptx.replace(b"ret;", b"membar.gl;\nret;")


def change_exits(cubin):
    return cubin.replace(bytes.fromhex("4d79000000000000"), bytes.fromhex("4d79000000000001"))


@pytest.mark.parametrize("case", [it for it in CASES if "cuda" in it and (GOLDEN / it / "right").exists()])
def test_the_lists_are_those_of_reading_all(case):
    question, found = make_question(None, (), (), 256, False, ()), []
    for with_fallbacks in (False, True):
        with start_run() as run:
            result, _ = review_in(run, *get_sides(case), question, with_fallbacks)
        outcomes = [(it.symbol, it.outcome, it.findings) for it in result.details.kernels]
        found.append([*(getattr(result, name) for name in LISTS), sorted(outcomes), result.details.unchanged])
    assert found[0] == found[1]


def test_a_change_in_the_ptx_alone_is_found(tmp_path):
    result = review_edited(tmp_path, add_instruction)
    assert result.code_changed == result.new.kernels != set()


def test_white_space_is_no_change(tmp_path):
    result = review_edited(tmp_path, lambda ptx: ptx.replace(b"ret;", b"  ret; // done"))
    assert (result.details.kernels, result.details.unchanged) == ((), result.new.kernels)


def test_ptx_beside_changed_machine_code_is_not_read_in_full(tmp_path, monkeypatch):
    monkeypatch.delattr(kernel_parts, "drop_counters")
    result = review_edited(tmp_path, add_instruction, change_exits)
    assert result.code_changed == result.new.kernels
    assert {site.kind for kernel in result.details.kernels for site in kernel.sites} == {"cubin"}
